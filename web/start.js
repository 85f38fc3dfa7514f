// Starts the page, or says that the browser is too old to. So this file keeps to old syntax.
const isRecent =
  'any' in AbortSignal &&
  'isWellFormed' in String.prototype &&
  CSS.supports('color', 'light-dark(red, red)');

if (isRecent) import('./main.js');
else document.querySelectorAll('.too-old').forEach((notice) => notice.removeAttribute('hidden'));
