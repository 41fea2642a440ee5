import { parseBootstrap } from '../kafka/address.ts';
import type { Dial, Runtime } from '../kafka/channel.ts';
import { Cluster } from '../kafka/cluster.ts';
import { dialer } from '../kafka/dial.ts';
import { AccessError, NetworkError } from '../kafka/errors.ts';
import { isEncrypted, protocolOf, type Security } from '../kafka/security/settings.ts';
import { systemClock } from '../model/clock.ts';
import { KferryError, refusal } from '../model/errors.ts';
import type { Log } from '../model/log.ts';
import type { ClientProperties } from './client-properties.ts';

export interface ClusterAccess {
  name: string;
  bootstrap: string;
  /** The path of a Java client's properties file. */
  properties?: string;
  id?: string;
  requireTls?: boolean;
}

export interface ConnectOptions {
  signal?: AbortSignal;
  /** Hears, once, of the keys of a properties file that kferry does not use. */
  log?: Pick<Log, 'warn'>;
  /** The simulator's clock, randomness and network, in place of the real ones. */
  runtime?: Runtime;
}

/**
 * Connects to a configured cluster and checks that it is the one meant. The caller closes it: `using cluster = …`.
 * It makes one attempt, so wrong credentials fail at once. Later failures of credentials count as passing.
 */
export async function connect(access: ClusterAccess, { signal, log, runtime }: ConnectOptions = {}): Promise<Cluster> {
  const cluster = runtime
    ? await Cluster.open(access.name, parseBootstrap(access.bootstrap), runtime, signal)
    : await openOverNetwork(access, { signal, log });
  if (access.id === undefined || access.id === cluster.id) return cluster;
  cluster.close();
  throw refusal({
    code: 'WRONG_CLUSTER',
    message: `Cluster ${access.name} should have the id ${access.id}, but ${access.bootstrap} is cluster ${cluster.id}.`,
    remedy: 'Mend the address, or the id if the cluster was rebuilt on purpose.',
  });
}

/** The cluster's TLS and login settings as they are on disk now. */
export async function securityOf({ name, properties, requireTls }: ClusterAccess): Promise<ClientProperties> {
  const found: ClientProperties =
    properties === undefined
      ? { security: {}, unused: [] }
      : await (await import('./client-properties.ts')).readClientProperties(properties);
  if (!requireTls || isEncrypted(found.security)) return found;
  const { tls } = found.security;
  throw refusal({
    code: 'TLS_REQUIRED',
    message: `Cluster ${name} has require_tls, but ${tls ? 'its token endpoint' : 'its connections'} would not use TLS.`,
    remedy: tls
      ? `Give an https URL as the token endpoint in ${properties}.`
      : `Set security.protocol to SSL or SASL_SSL in ${properties ?? 'a client.properties that its "properties" names'}.`,
  });
}

async function openOverNetwork(access: ClusterAccess, { signal, log }: ConnectOptions): Promise<Cluster> {
  const bootstrap = parseBootstrap(access.bootstrap);
  const { security, unused } = await securityOf(access);
  if (log && unused.length > 0)
    warnOnce(log, `${access.properties} has keys that kferry does not use: ${unused.join(', ')}.`);

  let opened = false;
  let turnedDown: AccessError | undefined;
  const dial: Dial = async (address, closing) => {
    try {
      return await dialer(opened ? await renewed(access, security) : security)(address, closing);
    } catch (error) {
      if (error instanceof AccessError) turnedDown ??= error;
      // A file that was good at the start and is not now is most likely being replaced.
      if (!opened || !(error instanceof KferryError) || error.kind === 'failed') throw error;
      throw new AccessError({ code: error.code, message: error.message, remedy: error.remedy, cause: error.cause });
    }
  };
  try {
    const cluster = await Cluster.open(
      access.name,
      bootstrap,
      { clock: systemClock, random: Math.random, dial },
      signal,
    );
    opened = true;
    return cluster;
  } catch (error) {
    if (!(error instanceof NetworkError)) throw error;
    // A listener that wants a login agrees on versions, and hangs up at the next request.
    const hungUp = error.sent && error.code !== 'REQUEST_TIMEOUT' && !security.login;
    throw turnedDown ?? (hungUp ? await missingLogin(access, dial, signal) : undefined) ?? error;
  }
}

/** A half-written file has no `security.protocol`, and must not turn a secured connection into a plain one. */
async function renewed(access: ClusterAccess, first: Security): Promise<Security> {
  const { security } = await securityOf(access);
  if (protocolOf(security) === protocolOf(first)) return security;
  throw new AccessError({
    code: 'PROTOCOL_CHANGED',
    message: `The security.protocol in ${access.properties} was ${protocolOf(first)} and is now ${protocolOf(security)}.`,
    remedy: 'Change it back, or start kferry again.',
  });
}

async function missingLogin(access: ClusterAccess, dial: Dial, signal?: AbortSignal): Promise<AccessError | undefined> {
  const { mechanismsOffered } = await import('../kafka/security/sasl.ts');
  const done = new AbortController();
  const asked = parseBootstrap(access.bootstrap).map(async (address) => {
    const channel = await dial(address, signal ? AbortSignal.any([signal, done.signal]) : done.signal);
    return mechanismsOffered(channel).finally(() => channel.close());
  });
  const mechanisms = await Promise.any(asked).catch(() => []);
  done.abort();
  if (mechanisms.length === 0) return undefined;
  return new AccessError({
    code: 'LOGIN_NEEDED',
    message: `Cluster ${access.name} wants a SASL login, with ${mechanisms.join(' or ')}.`,
    remedy: `Set security.protocol (SASL_SSL or SASL_PLAINTEXT), sasl.mechanism and sasl.jaas.config in ${access.properties ?? 'a client.properties'}.`,
  });
}

/** A mirror connects again and again while a cluster is down. */
const warned = new WeakMap<object, Set<string>>();

function warnOnce(log: Pick<Log, 'warn'>, message: string): void {
  const messages = warned.get(log) ?? new Set();
  if (!messages.has(message)) log.warn(message);
  warned.set(log, messages.add(message));
}
