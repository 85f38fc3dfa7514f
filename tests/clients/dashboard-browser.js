// A real browser on a real server, for the dashboard's tests. SETTING holds any of the words
// upstream, prefix and firefox, and runs them all in that setting.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import axe from 'axe-core';
import { chromium, firefox } from 'playwright-core';

import { startNginx, startRedis } from './peers.js';
import { startServer } from './server.js';

const PATIENCE = 30_000;

const SETTING = (process.env.SETTING ?? '').match(/\w+/g) ?? [];

const pathOf = (program) =>
  execFileSync('sh', ['-c', `command -v ${program}`], { encoding: 'utf8' }).trim();
const downloadsPath = mkdtempSync(join(tmpdir(), 'structd-downloads-'));
const LAUNCHERS = {
  chromium: () =>
    chromium.launch({
      executablePath: pathOf('chromium'),
      downloadsPath,
      args: ['--disable-gpu', '--disable-quic'],
    }),
  // Debian's own build, which is driven by WebDriver BiDi. Playwright 1.65 needs more of that than
  // Firefox ESR 153 has.
  firefox: () =>
    firefox.launch({
      channel: 'moz-firefox',
      executablePath: pathOf('firefox-esr'),
      downloadsPath,
    }),
};
const browsers = {};
after(async () => {
  await Promise.all(Object.values(browsers).map((browser) => browser.close()));
  rmSync(downloadsPath, { recursive: true, force: true });
});

/** Serves structd under /tools/structd/, as the manual has it, and nothing else. */
async function startProxy(server) {
  const { url, stop } = await startNginx(
    server.folder,
    `client_max_body_size 0;
     proxy_http_version 1.1;
     proxy_set_header Host $http_host;
     location / {
       if ($request_uri !~ ^/tools/structd(?<rest>/.*)) { return 404; }
       proxy_pass ${server.url}$rest;
     }`,
  );
  return { url: `${url}/tools/structd`, stop };
}

/** What a user does on the page, and what curl does behind its back. */
class Visit {
  /**
   * @param {import('playwright-core').Page} page
   * @param {Awaited<ReturnType<typeof startServer>>} server
   * @param {string} url Where the browser finds it.
   */
  constructor(page, server, url) {
    this.page = page;
    this.server = server;
    this.toast = page.locator('.toasts');
    this.prompt = page.getByLabel('Request or command');
    this.url = url;
    this.dialog = page.getByRole('dialog');
    this.key = page.getByRole('article');
  }

  /** @param {string} [place] What follows `#/`. */
  open(place = '') {
    return this.page.goto(`${this.url}/#/${place}`);
  }

  /** Opens a key, and waits until it has replaced the last one. */
  async openKey(key, more = '') {
    await this.open(`keys?key=${encodeURIComponent(key)}${more}`);
    await this.key.getByRole('heading', { name: key, exact: true }).waitFor();
  }

  /** Enters a line in the console. */
  async enter(line) {
    await this.prompt.fill(line);
    await this.prompt.press('Enter');
  }

  /** Presses a button of the dialog, which must stay open and say why. */
  async isRefused(verb, reason, fields = {}) {
    await this.fill(fields);
    await this.answer(verb);
    await this.sees(reason, this.dialog.getByRole('alert'));
  }

  /** Presses Download, and reads the file. Firefox's driver has no event for it. */
  async download() {
    const before = readdirSync(downloadsPath);
    await this.press('Download');
    for (const deadline = Date.now() + PATIENCE; Date.now() < deadline; await sleep(50)) {
      const added = readdirSync(downloadsPath).filter((name) => !before.includes(name));
      const isWhole = added.length === 1 && !/\.(crdownload|part)$/.test(added[0]);
      const text = isWhole && readFileSync(join(downloadsPath, added[0]), 'utf8');
      if (text) return text;
    }
    assert.fail('Nothing was downloaded.');
  }

  /** Runs `Copy as curl` in a shell. */
  async runCopied(within) {
    await this.page.evaluate(
      `window.copied = new Promise((resolve) =>
        addEventListener('copy', (event) => resolve(event.clipboardData.getData('text/plain'))));
      undefined`,
    );
    await within.getByRole('button', { name: 'Copy as curl' }).first().click();
    const input = await this.page.evaluate('window.copied');
    return execFileSync('sh', { input, encoding: 'utf8', stdio: 'pipe' });
  }

  /**
   * Holds back the reply to the page's next request that matches, which the server does get.
   * Resolves to functions that wait for that reply, hand it over, and lose it.
   */
  async holdReply(pattern) {
    await this.page.evaluate(`{
      const real = fetch;
      const fate = Promise.withResolvers(), arrival = Promise.withResolvers();
      window.held = { fate, arrival };
      window.fetch = async (address, options) => {
        if (!${pattern}.test(\`\${options.method} \${address} \${options.body}\`)) return real(address, options);
        window.fetch = real;
        const response = await real(address, options);
        arrival.resolve();
        await fate.promise;
        return response;
      };
      undefined }`);
    return {
      arrived: () => this.page.evaluate('held.arrival.promise'),
      deliver: () => this.page.evaluate('held.fate.resolve()'),
      lose: () =>
        this.page.evaluate('held.arrival.promise.then(() => held.fate.reject(new TypeError()))'),
    };
  }

  /**
   * Has another client run these commands just before the page's next request that matches.
   * Resolves to a function that waits until that request has been answered.
   * @param {RegExp} pattern
   * @param {unknown[][]} commands
   */
  async interpose(pattern, ...commands) {
    await this.page.evaluate(`{
      const real = fetch;
      const answer = (window.interposed = Promise.withResolvers());
      window.fetch = async (address, options) => {
        if (!${pattern}.test(\`\${address} \${options.body}\`)) return real(address, options);
        window.fetch = real;
        const body = JSON.stringify(${JSON.stringify(commands)});
        await real('redis/pipeline', { method: 'POST', body });
        return real(address, options).finally(answer.resolve);
      };
      undefined }`);
    return () => this.page.evaluate('interposed.promise');
  }

  /** @param {string} name */
  press(name) {
    return this.page.getByRole('button', { name, exact: true }).first().click();
  }

  /** @param {Record<string, string>} fields By label. */
  async fill(fields) {
    for (const [label, text] of Object.entries(fields)) {
      await this.dialog.getByRole('textbox', { name: label, exact: true }).fill(text);
    }
  }

  /** @param {string} name */
  answer(name) {
    return this.dialog.getByRole('button', { name, exact: true }).click();
  }

  /**
   * Fills in the open dialog, and waits until it has succeeded.
   * @param {string} verb
   * @param {Record<string, string>} [fields]
   */
  async submit(verb, fields = {}) {
    await this.fill(fields);
    await this.answer(verb);
    await this.dialog.waitFor({ state: 'detached' });
  }

  /**
   * @param {string | RegExp} text
   * @param {import('playwright-core').Locator} [within]
   */
  sees(text, within = this.page.getByRole('main')) {
    // Playwright would let a string match in any case.
    const pattern =
      typeof text === 'string'
        ? RegExp(text.replace(/[^\w ]/g, '\\$&').replaceAll(' ', '\\s+'))
        : text;
    return within.getByText(pattern).filter({ visible: true }).first().waitFor();
  }

  /** @param {string} expression To become true in the page. */
  async until(expression) {
    for (const deadline = Date.now() + PATIENCE; Date.now() < deadline; await sleep(50))
      if (await this.page.evaluate(expression)) return;
    assert.fail(`Never true: ${expression}`);
  }

  /** @param {string | RegExp} name */
  row(name) {
    return this.page.getByRole('treeitem').filter({ hasText: name });
  }

  /**
   * @param {string} request A method and a path.
   * @param {unknown} [body]
   * @param {string[]} options For curl.
   */
  curlText(request, body, ...options) {
    const [method, path] = request.split(' ');
    const data = body === undefined ? [] : ['--data-binary', '@-'];
    const input = typeof body === 'string' ? body : JSON.stringify(body);
    const words = [
      '-sS',
      '--path-as-is',
      '-X',
      method,
      ...data,
      ...options,
      this.server.url + path,
    ];
    return execFileSync('curl', words, { input, encoding: 'utf8', maxBuffer: Infinity });
  }

  /** @param {Parameters<Visit['curlText']>} words */
  curl(...words) {
    return JSON.parse(this.curlText(...words));
  }

  /** @param {unknown[][]} commands */
  redis(...commands) {
    return this.curl('POST /redis/pipeline', commands).map(({ result }) => result);
  }

  async assertAccessible() {
    if (!(await this.page.evaluate('"axe" in window'))) await this.page.evaluate(axe.source);
    // Text that is still fading in has too little contrast.
    await this.page.evaluate('document.getAnimations().forEach((each) => each.finish())');
    /** @type {import('axe-core').AxeResults} */
    const { violations } = await this.page.evaluate(
      'axe.run({preload: false, resultTypes: ["violations"]})',
    );
    const serious = violations.filter(
      ({ impact }) => impact === 'serious' || impact === 'critical',
    );
    const findings = serious.map(
      ({ id, nodes: [node] }) => `${id}: ${node.html} ${node.failureSummary}`,
    );
    assert.deepEqual(findings, [], this.page.url());
  }
}

/**
 * A test with a server and a page of its own. Any error on the browser's console fails it, except
 * for the refusals that it expects, which the browser reports there too.
 * @param {string} name
 * @param {(visit: Visit) => Promise<void>} body
 * @param {{expects?: RegExp, server?: Parameters<typeof startServer>[0],
 *   context?: import('playwright-core').BrowserContextOptions, setting?: string[], isDurable?: boolean,
 *   except?: Record<string, string>}} [options] `except` gives the reason for each setting in
 *   which the test cannot run. An upstream that a test asks for itself announces no changes.
 */
export function browserTest(name, body, options = {}) {
  const { expects, setting = SETTING, except = {} } = options;
  const skip = setting.map((word) => except[word]).find(Boolean);
  test(name, { skip }, async (t) => {
    const started = [];
    t.after(async () => {
      for (const each of started.reverse()) await each.stop();
    });
    const start = async (starting) => started[started.push(await starting) - 1];

    const redis =
      setting.includes('upstream') && (await start(startRedis({ notifies: !options.setting })));
    const args = [
      ...(redis ? ['--upstream', redis.url] : options.isDurable ? [] : ['--ephemeral']),
      ...(options.server?.args ?? []),
    ];
    const server = await start(startServer({ ...options.server, args }));
    const { url } = setting.includes('prefix') ? await start(startProxy(server)) : server;
    const kind = setting.includes('firefox') ? 'firefox' : 'chromium';
    browsers[kind] ??= await LAUNCHERS[kind]();
    const context = await browsers[kind].newContext(options.context);
    started.push({ stop: () => context.close() });
    context.setDefaultTimeout(PATIENCE);

    const page = await context.newPage();
    /** @type {string[]} */
    const errors = [];
    page.on('pageerror', (error) => errors.push(String(error.stack)));
    page.on(
      'console',
      (message) =>
        message.type() === 'error' && errors.push(`${message.text()} ${message.location().url}`),
    );
    page.on(
      'request',
      (request) =>
        request
          .url()
          .replace(/^blob:/, '')
          .startsWith(url) || errors.push(`Left the server: ${request.url()}`),
    );
    await body(new Visit(page, server, url)).catch(async (error) => {
      errors.forEach((each) => t.diagnostic(each));
      t.diagnostic(`The page says: ${(await page.innerText('body')).replace(/\s+/g, ' ')}`);
      throw error;
    });
    assert.deepEqual(
      errors.filter((error) => !expects?.test(error)),
      [],
    );
  });
}

export const NO_JSON = { upstream: 'The upstream has no JSON module.' };
export const NO_VECTORS = process.env.REDIS8_SERVER
  ? {}
  : { upstream: 'Vector sets need Redis 8.' };
export const NO_FIELD_TTL = process.env.REDIS8_SERVER
  ? {}
  : { upstream: 'Fields expire from Redis 8.' };
export const POLLED_UPSTREAM = { setting: ['upstream'], expects: /status of 501/ };
/** For a test in which a condition fails. */
export const CONFLICTS = { expects: /status of 412/ };

/** @type {(count: number, prefix: string) => string[]} */
export const numbered = (count, prefix) => Array.from({ length: count }, (_, at) => prefix + at);
/** @param {string[]} keys */
export const valuesFor = (keys) => ({ values: Object.fromEntries(keys.map((key) => [key, 'v'])) });
