import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import type { Clock } from '../../model/clock.ts';
import { KferryError, messageOf } from '../../model/errors.ts';
import { AccessError } from '../errors.ts';
import { httpsOptions } from './https.ts';
import type { TokenEndpoint } from './settings.ts';

const TIMEOUT_MS = 8000;
const LARGEST_ANSWER_BYTES = 2 ** 20;
const LIFETIME_IF_UNTOLD_SECONDS = 60;

/** OAuth's client credentials grant (RFC 6749, 4.4). Redirects are not followed, since the request holds the secret. */
export async function requestToken(
  endpoint: TokenEndpoint,
  clock: Clock,
): Promise<{ token: string; lifetimeMs: number }> {
  const { origin, pathname } = new URL(endpoint.url);
  const failure = (what: string, remedy: string) =>
    new AccessError({ code: 'NO_TOKEN', message: `The token endpoint ${origin}${pathname} ${what}.`, remedy });
  const checkUrl = 'Check sasl.oauthbearer.token.endpoint.url and the identity provider.';

  const deadline = new AbortController();
  const cancel = clock.after(TIMEOUT_MS, () => deadline.abort());
  const { status, body } = await post(endpoint, deadline.signal)
    .catch((error: unknown) => {
      if (error instanceof KferryError) throw error;
      const why = deadline.signal.aborted ? 'no answer in time' : messageOf(error);
      const trust = 'Name its authority with ssl.truststore.location inside sasl.jaas.config.';
      throw failure(`cannot be reached (${why})`, why.includes('certificate') ? trust : checkUrl);
    })
    .finally(cancel);

  const { access_token: token, expires_in: expiresIn, error } = objectIn(body);
  if (status !== 200) {
    // Only the error's code: its description may quote the request.
    const code = typeof error === 'string' && /^[a-z_]{1,40}$/.test(error) ? `, ${error}` : '';
    const checkClient = 'Check the client id, the client secret and the scope.';
    throw failure(
      `gave client ${endpoint.clientId} no token (HTTP ${status}${code})`,
      [400, 401, 403].includes(status) ? checkClient : checkUrl,
    );
  }
  if (typeof token !== 'string' || !isBearerToken(token)) throw failure('answered without an access_token', checkUrl);
  const seconds = Number(expiresIn) || Number(claimsOf(token)['exp']) - clock.wallMs() / 1000;
  return { token, lifetimeMs: (seconds || LIFETIME_IF_UNTOLD_SECONDS) * 1000 };
}

/** Not `fetch`, which takes no trust store. */
async function post(endpoint: TokenEndpoint, signal: AbortSignal): Promise<{ status: number; body: string }> {
  const { clientId, clientSecret, scope, audience, tls } = endpoint;
  const url = new URL(endpoint.url);
  const login = [clientId, clientSecret].map((part) => (endpoint.urlEncodeLogin ? encodeURIComponent(part) : part));
  const form = new URLSearchParams({ grant_type: 'client_credentials', ...(scope && { scope }) });
  if (audience) form.set('audience', audience);
  const options = {
    ...(tls && (await httpsOptions(tls, url))),
    method: 'POST',
    auth: login.join(':'),
    headers: { accept: 'application/json', 'content-type': 'application/x-www-form-urlencoded', connection: 'close' },
    signal,
  };
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    (tls ? httpsRequest : httpRequest)(url, options, resolve).on('error', reject).end(String(form));
  });
  let body = '';
  for await (const text of response.setEncoding('utf8')) {
    body += text;
    if (body.length > LARGEST_ANSWER_BYTES) throw new Error('its answer is larger than 1 MiB');
  }
  return { status: response.statusCode ?? 0, body };
}

/** The characters of RFC 6750, 2.1. */
export function isBearerToken(text: string): boolean {
  return /^[\w.~+/-]+=*$/.test(text);
}

/** A JWT's claims, unchecked; none for a token of another kind. */
export function claimsOf(token: string): Record<string, unknown> {
  return objectIn(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString());
}

function objectIn(json: string): Record<string, unknown> {
  try {
    return { ...(JSON.parse(json) as object) };
  } catch {
    return {};
  }
}
