// The two workers of docs/queues.md, run as they are printed.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { startServer } from "./server.js";

const page = await readFile(
  new URL("../../docs/queues.md", import.meta.url),
  "utf8",
);

// A worker never ends by itself. This ends it and its children, also when the test is killed.
const UNTIL_INPUT_ENDS = '"$@" & read -r _; kill -KILL 0';

// Each job notes its name, and "flaky" fails the first time.
const WORKERS = {
  sh: {
    command: ["sh", "worker.sh"],
    jobFile: "run-job",
    job: `#!/bin/sh
      name=$(jq -r .name); echo $name >>ran; [ $name != flaky ] || [ $(grep -c flaky ran) = 2 ]`,
  },
  js: {
    command: [process.execPath, "worker.mjs"],
    jobFile: "run-job.mjs",
    job: `import { appendFileSync } from 'node:fs';
      let failures = 1;
      export function runJob({ name }) {
        appendFileSync('ran', name + '\\n');
        if (name === 'flaky' && failures--) throw new Error('try again');
      }`,
  },
};

for (const [language, { command, jobFile, job }] of Object.entries(WORKERS)) {
  test(
    `the worker in ${language} runs, retries and deletes jobs`,
    { timeout: 60_000 },
    async (t) => {
      const { url, folder, stop } = await startServer();
      const code = page.split("```" + language + "\n")[1].split("```")[0];
      await writeFile(
        join(folder, command[1]),
        code.replace("localhost:7380", new URL(url).host),
      );
      await writeFile(join(folder, jobFile), job, { mode: 0o755 });
      for (const [name, delay] of [["late", 1], ["flaky"], ["plain"]]) {
        const body = JSON.stringify({ fields: { name }, delay });
        assert.ok(
          (await fetch(`${url}/stream/jobs`, { method: "POST", body })).ok,
        );
      }
      const worker = spawn("sh", ["-c", UNTIL_INPUT_ENDS, "sh", ...command], {
        cwd: folder,
        detached: true,
        stdio: ["pipe", "ignore", "ignore"],
      });
      t.after(async () => {
        worker.stdin.end();
        await once(worker, "exit");
        await stop();
      });

      while ((await (await fetch(`${url}/stream/jobs`)).json()).size)
        await sleep(20, null, t);
      const ran = (await readFile(join(folder, "ran"), "utf8"))
        .trim()
        .split("\n");
      assert.deepEqual(ran.sort(), ["flaky", "flaky", "late", "plain"]);
    },
  );
}
