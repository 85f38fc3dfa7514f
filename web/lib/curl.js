import { addressOf, bodyText, getToken, hasDotSegment } from './api.js';

/** @param {string} word */
function quote(word) {
  return /^[\w%:/.@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/**
 * The same request for a shell. It names the token's variable, and never the token.
 * @param {import('./api.js').Call} call
 */
export function curlOf(call) {
  const { method = 'GET', headers = {} } = call;
  const address = addressOf(call);
  const body = bodyText(call);
  return [
    'curl',
    headers.Accept === 'text/event-stream' && '-N',
    /[[{]/.test(address) && '-g',
    hasDotSegment(call) && '--path-as-is',
    method !== (body ? 'POST' : 'GET') && `-X ${method}`,
    quote(address),
    getToken() && '-H "Authorization: Bearer $STRUCTD_TOKEN"',
    ...Object.entries(headers).map(([name, value]) => `-H ${quote(`${name}: ${value}`)}`),
    body && `-d ${quote(body)}`,
  ]
    .filter(Boolean)
    .join(' ');
}
