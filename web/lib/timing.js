/** @param {number} milliseconds */
export function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/**
 * Runs `work` at once, then at most once a pause and never twice at a time.
 * @param {number} pause In milliseconds.
 * @param {() => unknown} work
 */
export function throttled(pause, work) {
  let isRunning = false;
  let isWanted = false;
  return async () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    try {
      while (isWanted) {
        isWanted = false;
        await work();
        await sleep(pause);
      }
    } finally {
      isRunning = false;
    }
  };
}

/**
 * Repeats `work` while the tab is visible.
 * @param {number} milliseconds
 * @param {() => unknown} work
 * @param {AbortSignal} [signal] Ends it.
 */
export function every(milliseconds, work, signal) {
  const timer = setInterval(() => document.hidden || work(), milliseconds);
  signal?.addEventListener('abort', () => clearInterval(timer));
}
