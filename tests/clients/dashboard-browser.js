// A real browser on a real server, for the dashboard's tests.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { after, before, test } from 'node:test';

import axe from 'axe-core';
import { chromium } from 'playwright-core';

import { startServer } from './server.js';

const PATIENCE = 20_000;

/** @type {import('playwright-core').Browser} */
let browser;
before(async () => {
  const executablePath = execFileSync('sh', ['-c', 'command -v chromium'], {
    encoding: 'utf8',
  }).trim();
  browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
});
after(() => browser.close());

/** What a user does on the page, and what curl does behind its back. */
class Visit {
  /**
   * @param {import('playwright-core').Page} page
   * @param {string} url
   */
  constructor(page, url) {
    this.page = page;
    this.url = url;
    this.dialog = page.getByRole('dialog');
    this.key = page.getByRole('article');
  }

  /** @param {string} [place] What follows `#/`. */
  open(place = '') {
    return this.page.goto(`${this.url}/#/${place}`);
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
    const words = ['-sS', '--path-as-is', '-X', method, ...data, ...options, this.url + path];
    return execFileSync('curl', words, { input, encoding: 'utf8', maxBuffer: Infinity });
  }

  /** @param {Parameters<Visit['curlText']>} words */
  curl(...words) {
    return JSON.parse(this.curlText(...words));
  }

  async assertAccessible() {
    if (!(await this.page.evaluate('"axe" in window'))) await this.page.evaluate(axe.source);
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
 *   context?: import('playwright-core').BrowserContextOptions}} [options]
 */
export function browserTest(name, body, { expects, server: settings, context: preferences } = {}) {
  test(name, async () => {
    const server = await startServer({
      ...settings,
      args: ['--ephemeral', ...(settings?.args ?? [])],
    });
    const context = await browser.newContext({ permissions: ['clipboard-read'], ...preferences });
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
        new URL(request.url()).origin === server.url ||
        errors.push(`Left the server: ${request.url()}`),
    );
    try {
      await body(new Visit(page, server.url));
      assert.deepEqual(
        errors.filter((error) => !expects?.test(error)),
        [],
      );
    } finally {
      await context.close();
      await server.stop();
    }
  });
}
