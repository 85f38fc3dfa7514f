import { h } from '../lib/dom.js';
import { formatBytes, formatDuration } from '../lib/format.js';
import { HISTORY_SECONDS } from '../lib/server.js';

/**
 * A line over the last few minutes, under its latest value.
 * @param {string} title
 * @param {(value: number) => string} format
 * @param {AbortSignal} until
 */
export function timeChart(title, format, until) {
  const canvas = h('canvas', {
    role: 'img',
    'aria-label': `${title}, over the last ${formatDuration(HISTORY_SECONDS)}`,
  });
  const latest = h('strong', {}, '–');
  // A canvas knows no style sheet, so the theme's colours come through properties that it has.
  const colour = (/** @type {string} */ property) => () =>
    getComputedStyle(canvas).getPropertyValue(property);
  const ago = (/** @type {number} */ seconds) =>
    seconds ? `${formatDuration(-seconds)} ago` : 'now';
  const ticks = { color: colour('caret-color'), font: { size: 11 } };
  const line = {
    data: /** @type {unknown[]} */ ([]),
    fill: true,
    borderColor: colour('color'),
    backgroundColor: colour('outline-color'),
  };
  const chart = new Chart(canvas, {
    type: 'line',
    data: { datasets: [line] },
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: 'index', intersect: false },
      elements: { point: { radius: 0 }, line: { borderWidth: 2 } },
      scales: {
        x: {
          type: 'linear',
          max: 0,
          grid: { display: false, drawBorder: false },
          ticks: { ...ticks, stepSize: 60, maxRotation: 0, callback: ago },
        },
        y: {
          beginAtZero: true,
          grid: { color: colour('border-top-color'), drawBorder: false },
          ticks: {
            ...ticks,
            maxTicksLimit: 5,
            callback: (/** @type {number} */ value) => format(value),
          },
        },
      },
      plugins: {
        legend: { display: false },
        tooltip: {
          displayColors: false,
          callbacks: {
            title: (/** @type {any[]} */ [{ parsed }]) => ago(parsed.x),
            label: (/** @type {any} */ { parsed }) => format(parsed.y),
          },
        },
      },
    },
  });
  until.addEventListener('abort', () => chart.destroy());
  return {
    element: h(
      'section',
      'card chart',
      h('header', {}, h('h2', {}, title), latest),
      h('div', {}, canvas),
    ),
    /** @param {{x: number, y: number}[]} points `x` is in seconds before now, and negative. */
    show(points) {
      const last = points.at(-1)?.y ?? NaN;
      latest.textContent = Number.isFinite(last) ? format(last) : '–';
      line.data = points;
      const { x, y } = chart.options.scales;
      x.min = Math.min(Math.floor((points[0]?.x ?? 0) / 60), -1) * 60;
      // Round numbers of bytes are powers of two.
      if (format === formatBytes)
        y.ticks.stepSize =
          2 ** Math.ceil(Math.log2(Math.max(1, ...points.map((point) => point.y)) / 3));
      chart.update();
    },
  };
}
