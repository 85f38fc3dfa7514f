/** Chart.js 3, which index.html loads. */
declare const Chart: any;
