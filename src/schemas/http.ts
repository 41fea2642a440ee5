import type { IncomingMessage } from 'node:http';
import type { SchemaRegistryConfig } from '../config/config.ts';
import { KferryError, messageOf } from '../model/errors.ts';
import { handshakeFault, tlsSettingsOf } from './tls.ts';

const TIMEOUT_MS = 15_000;
const LARGEST_ANSWER_BYTES = 64 * 2 ** 20;
const JSON_TYPE = 'application/vnd.schemaregistry.v1+json';

/** A request that a schema registry refused, or never answered (status 0). */
export class RegistryError extends KferryError {
  readonly status: number;

  constructor(url: string, request: string, status: number, why: string) {
    const denied = status === 401 || status === 403;
    super({
      code: 'SCHEMA_REGISTRY',
      message: `The schema registry ${url} ${status === 0 ? 'did not answer' : 'refused'} ${request}: ${why.slice(0, 300).replace(/\.$/, '')}.`,
      remedy: denied
        ? "Check the login under the cluster's schema_registry, and its rights."
        : "Check the registry, and the cluster's schema_registry.",
    });
    this.status = status;
  }

  get passing(): boolean {
    return this.status === 0 || this.status === 408 || this.status === 429 || this.status >= 500;
  }
}

/** One JSON request. `fetch` cannot be given a client certificate. Files are read each time, so they can be rotated. */
export async function call<Answer>(
  registry: SchemaRegistryConfig,
  method: string,
  path: string,
  body: object | undefined,
  signal: AbortSignal,
): Promise<Answer> {
  const { url, login } = registry;
  const tls = tlsSettingsOf(registry);
  const { request } = await (tls ? import('node:https') : import('node:http'));
  const options = {
    ...(tls && (await (await import('../kafka/security/https.ts')).httpsOptions(tls, new URL(url)))),
    method,
    headers: {
      accept: `${JSON_TYPE}, application/json`,
      'content-type': JSON_TYPE,
      ...(login?.kind === 'bearer' && { authorization: `Bearer ${login.token}` }),
    },
    auth: login?.kind === 'basic' ? `${login.username}:${login.password}` : undefined,
    signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]),
  };
  const refused = (status: number, why: string) => new RegistryError(url, `${method} ${path}`, status, why);
  const { status, text } = await new Promise<IncomingMessage>((resolve, reject) =>
    request(url + path, options, resolve)
      .on('error', reject)
      .end(JSON.stringify(body)),
  )
    .then(readAnswer)
    .catch((error: unknown) => {
      signal.throwIfAborted();
      throw (tls && handshakeFault(url, tls, error)) ?? refused(0, messageOf(error));
    });
  const json = parse(text);
  if (status >= 300)
    throw refused(status, `${status} ${(json as { message?: string } | undefined)?.message ?? ''}`.trim());
  if (json === undefined && status !== 204) throw refused(status, 'its answer is not JSON');
  return json as Answer;
}

async function readAnswer(response: IncomingMessage): Promise<{ status: number; text: string }> {
  let text = '';
  for await (const chunk of response.setEncoding('utf8')) {
    text += String(chunk);
    if (text.length > LARGEST_ANSWER_BYTES) throw new Error('its answer is over 64 MiB');
  }
  return { status: response.statusCode ?? 0, text };
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
