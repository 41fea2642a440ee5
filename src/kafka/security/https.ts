import { Agent, type RequestOptions } from 'node:https';
import type { SecureContext } from 'node:tls';
import { present } from '../../model/errors.ts';
import type { TlsSettings } from './settings.ts';
import { tlsOptions } from './tls.ts';

const IDLE_MS = 5000;

/** An agent does not tell contexts apart, so a shared one would lend one's connections and TLS sessions to another. */
const agents = new WeakMap<SecureContext, Agent>();

/** Options for one HTTPS request, with the same checks as a connection to a broker. */
export async function httpsOptions(settings: TlsSettings, url: URL): Promise<RequestOptions> {
  const options = await tlsOptions(settings, url.hostname.replace(/^\[|\]$/g, ''));
  const context = present(options.secureContext);
  const agent = agents.getOrInsertComputed(context, () => new Agent({ keepAlive: true, timeout: IDLE_MS }));
  return { ...options, agent };
}
