// Starts build/structd for a test, on a free port and in a temporary folder.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const PROGRAM = fileURLToPath(new URL('../../build/structd', import.meta.url));

/**
 * Resolves once the server listens. `url` has no trailing slash. Await `stop()` when done.
 * `respPort` is 0 unless `args` has --resp-listen.
 * @param {{args?: string[], env?: Record<string, string>}} [options]
 * @returns {Promise<{url: string, respPort: number, pid: number, folder: string,
 *   stop: () => Promise<void>}>}
 */
export async function startServer({ args = [], env = {} } = {}) {
  const folder = await mkdtemp(join(tmpdir(), 'structd-'));
  const child = spawn(PROGRAM, ['--listen', '127.0.0.1:0', ...args], {
    cwd: folder,
    env: { ...process.env, ...env },
  });
  const closed = once(child, 'close').finally(() => rm(folder, { recursive: true }));
  const kill = () => child.kill();
  process.once('exit', kill);
  child.once('close', () => process.off('exit', kill));

  let output = '';
  const url = await new Promise((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (chunk) => {
        output += chunk;
        const found = /(https?:\/\/127\.0\.0\.1:\d+).*\n/.exec(output);
        if (found) resolve(found[1]);
      });
    }
    closed.then(() => reject(new Error(`structd did not start:\n${output}`)), reject);
  });

  const respPort = Number(/for Redis clients, on 127\.0\.0\.1:(\d+)/.exec(output)?.[1] ?? 0);

  async function stop() {
    child.kill();
    const [status] = await closed;
    if (status !== 0) throw new Error(`structd did not stop cleanly:\n${output}`);
  }
  return { url, respPort, pid: Number(child.pid), folder, stop };
}
