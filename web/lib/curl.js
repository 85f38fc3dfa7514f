import { addressOf, batchOf, bodyText, getToken, needsBatch } from './api.js';

// Linux allows a program's argument 128 KiB. A shell's own printf has no such limit.
const LONGEST_ARGUMENT = 30_000;

/** @param {string} word */
function quote(word) {
  return /^[\w%:/.@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/**
 * The same request for a shell. It names the token's variable, and never the token.
 * @param {import('./api.js').Call} call
 * @returns {string}
 */
export function curlOf(call) {
  if (needsBatch(call)) return curlOf(batchOf([call]));
  const { method = 'GET', headers = {} } = call;
  const address = addressOf(call);
  const body = bodyText(call) ?? '';
  const isPiped = body.length > LONGEST_ARGUMENT;
  return [
    isPiped && `printf %s ${quote(body)} |`,
    'curl',
    headers.Accept === 'text/event-stream' && '-N',
    /[[\]{}]/.test(address) && '-g',
    method !== (body ? 'POST' : 'GET') && `-X ${method}`,
    quote(address),
    getToken() && '-H "Authorization: Bearer $STRUCTD_TOKEN"',
    ...Object.entries(headers).map(([name, value]) => `-H ${quote(`${name}: ${value}`)}`),
    body && (isPiped ? '--data-binary @-' : `-d ${quote(body)}`),
  ]
    .filter(Boolean)
    .join(' ');
}
