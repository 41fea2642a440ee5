import { hash } from 'node:crypto';
import { createRequire } from 'node:module';
import { abortable } from '../../model/abort.ts';
import { hasCode, KferryError, messageOf, usageError } from '../../model/errors.ts';
import { readUserFile } from '../../model/files.ts';
import type { Conversation } from './sasl.ts';
import type { KerberosLogin } from './settings.ts';

/** What we use of the `kerberos` package. Its tokens are in base64. */
interface Kerberos {
  GSS_MECH_OID_KRB5: number;
  initializeClient(service: string, options: { mechOID: number; principal?: string }): Promise<KerberosClient>;
}

interface KerberosClient {
  contextComplete: boolean;
  username: string;
  step(challenge: string): Promise<string | null>;
  unwrap(challenge: string): Promise<string>;
  wrap(challenge: string, options: { user: string }): Promise<string>;
}

const KDC_TIMEOUT_MS = 15_000;
const MOST_STEPS = 10;
/** Ticket caches are never freed, so a login that keeps failing gets a new one only this often. */
const NEW_CACHE_EVERY_MS = 60_000;

/** Tickets outlive the keys that they were made with, so a refusal leads to an empty cache. */
let cacheGeneration = { number: 0, sinceMs: -Infinity };
let queue: Promise<unknown> = Promise.resolve();

/** RFC 4752, with no security layer, which Kafka does not use. */
export async function logInWithKerberos(login: KerberosLogin, conversation: Conversation): Promise<void> {
  const { host, clock, exchange, refusal } = conversation;
  const kerberos = loadKerberos();
  const send = async (token: string | null) => (await exchange(Buffer.from(token ?? '', 'base64'))).toString('base64');
  const variables = await variablesFor(login);
  const late = new AbortController();
  const cancel = clock.after(KDC_TIMEOUT_MS, () => late.abort(new Error('Cannot contact any KDC in time')));
  const signal = AbortSignal.any([conversation.signal, late.signal]);
  const begin = async () => {
    signal.throwIfAborted();
    const options = { mechOID: kerberos.GSS_MECH_OID_KRB5, principal: login.principal };
    const client = await kerberos.initializeClient(`${login.serviceName}@${host}`, options);
    return { client, ticket: await client.step('') };
  };
  try {
    const { client, ticket } = await abortable(withVariables(variables, begin), signal);
    let answer = await send(ticket);
    for (let step = 0; !client.contextComplete && step < MOST_STEPS; step++)
      answer = await send(await client.step(answer));
    await send(await client.wrap(await client.unwrap(answer), { user: client.username }));
  } catch (error) {
    if (hasCode(error, 'LOGIN_FAILED')) forgetTickets(clock.nowMs());
    if (error instanceof KferryError || conversation.signal.aborted) throw error;
    const why = messageOf(error).replace(/^.*(more information|inaccessible): /, '');
    throw refusal(why, remedyFor(why, login, host));
  } finally {
    cancel();
  }
}

function forgetTickets(nowMs: number): void {
  if (nowMs - cacheGeneration.sinceMs < NEW_CACHE_EVERY_MS) return;
  cacheGeneration = { number: cacheGeneration.number + 1, sinceMs: nowMs };
}

/** With a keytab, MIT Kerberos gets and renews tickets by itself. They stay in memory, apart from the user's own. */
async function variablesFor({ keytab, principal, ticketCache }: KerberosLogin): Promise<Record<string, string>> {
  if (keytab === undefined) return ticketCache === undefined ? {} : { KRB5CCNAME: ticketCache };
  const keys = hash('sha256', await readUserFile(keytab, 'the keytab'));
  const cache = hash('sha256', `${principal} ${keys} ${cacheGeneration.number}`).slice(0, 16);
  return { KRB5_CLIENT_KTNAME: keytab, KRB5CCNAME: `MEMORY:kferry-${cache}` };
}

/** The environment is the only way to name a keytab, so logins take turns with it, and each cluster can have its own. */
function withVariables<T>(variables: Record<string, string>, work: () => Promise<T>): Promise<T> {
  const turn = queue.then(async () => {
    const before = Object.keys(variables).map((name) => [name, process.env[name]] as const);
    Object.assign(process.env, variables);
    try {
      return await work();
    } finally {
      for (const [name, value] of before) {
        if (value === undefined) delete process.env[name];
        else process.env[name] = value;
      }
    }
  });
  queue = turn.catch(() => {});
  return turn;
}

function loadKerberos(): Kerberos {
  try {
    return createRequire(import.meta.url)('kerberos') as Kerberos;
  } catch (cause) {
    throw usageError({
      code: 'KERBEROS_MISSING',
      message: 'sasl.mechanism is GSSAPI, its default, which needs the npm package "kerberos". It cannot be loaded.',
      remedy: 'Install it beside kferry, as with "npm install --global kerberos@8", or set another sasl.mechanism.',
      cause,
    });
  }
}

function remedyFor(why: string, { serviceName, keytab }: KerberosLogin, host: string): string {
  if (/^Server .*not found/.test(why)) {
    return `The KDC must know ${serviceName}/${host}. Check sasl.kerberos.service.name, and use the broker's full host name.`;
  }
  if (/KDC|realm/.test(why))
    return 'Check the realm and its KDC in /etc/krb5.conf, or in the file that KRB5_CONFIG names.';
  if (/skew/.test(why)) return "Set this machine's clock.";
  if (keytab !== undefined) return `Check that the keytab holds the principal's current keys: klist -k ${keytab}`;
  return 'Run kinit, or give useKeyTab, keyTab and principal in sasl.jaas.config.';
}
