// The chat's whole backend: it serves the page and signs tickets. It never calls structd.
import { createHmac } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';

const { STRUCTD_TOKEN = '', STRUCTD_URL = 'http://localhost:7380' } = process.env;
const { PORT = '8080', TICKET_SECONDS = '3600' } = process.env;
const page = readFileSync(new URL('index.html', import.meta.url));

/**
 * A JWT, as any library would make it.
 * @param {object} claims
 */
function sign(claims) {
  const parts = [{ alg: 'HS256', typ: 'JWT' }, claims].map((part) => JSON.stringify(part));
  const text = parts.map((part) => Buffer.from(part).toString('base64url')).join('.');
  return `${text}.${createHmac('sha256', STRUCTD_TOKEN).update(text).digest('base64url')}`;
}

createServer((request, response) => {
  const url = new URL(request.url ?? '/', 'http://localhost');
  if (url.pathname !== '/ticket') return response.setHeader('Content-Type', 'text/html').end(page);
  // A real backend knows the user from its own sign-in, and keeps the scores itself.
  const user = url.searchParams.get('user') ?? 'guest';
  const exp = Math.floor(Date.now() / 1000) + Number(TICKET_SECONDS);
  const ticket = sign({
    exp,
    sub: user,
    read: ['room:*'],
    append: ['room:*'],
    write: ['board'],
  });
  response.end(JSON.stringify({ server: STRUCTD_URL, user, ticket }));
}).listen(Number(PORT), '127.0.0.1', () => console.log(`http://localhost:${PORT}/?user=ana`));
