import { abortable } from '../../model/abort.ts';
import type { Clock } from '../../model/clock.ts';
import { usageError } from '../../model/errors.ts';
import { readUserText } from '../../model/files.ts';
import { AccessError } from '../errors.ts';
import type { Conversation } from './sasl.ts';
import type { OAuthLogin, TokenEndpoint } from './settings.ts';
import { claimsOf, isBearerToken, requestToken } from './token-endpoint.ts';

const SEPARATOR = '\u0001';
/** Identity providers limit their rate, and a refused mirror dials many times a second. */
const ASK_AGAIN_AFTER_MS = 1000;

/** One client's token, shared by all its connections. */
class TokenSupply {
  readonly #endpoint: TokenEndpoint;
  readonly #clock: Clock;
  #current: Promise<string> | undefined;
  #renewAtMs = 0;
  #issued: { token: string; atMs: number; endsAtMs: number } | undefined;

  constructor(endpoint: TokenEndpoint, clock: Clock) {
    this.#endpoint = endpoint;
    this.#clock = clock;
  }

  token(): Promise<string> {
    if (!this.#current || this.#clock.nowMs() >= this.#renewAtMs) this.#current = this.#renew();
    return this.#current;
  }

  /** The token may have been revoked, or signed with a key that has since been retired. */
  refused(): void {
    if (this.#issued) this.#renewAtMs = Math.min(this.#renewAtMs, this.#issued.atMs + ASK_AGAIN_AFTER_MS);
    this.#issued = undefined;
  }

  async #renew(): Promise<string> {
    const atMs = this.#clock.nowMs();
    this.#renewAtMs = Infinity;
    try {
      const { token, lifetimeMs } = await requestToken(this.#endpoint, this.#clock);
      // At half time, so that no session starts on a token that is about to end.
      this.#renewAtMs = atMs + Math.max(ASK_AGAIN_AFTER_MS, lifetimeMs / 2);
      this.#issued = { token, atMs, endsAtMs: atMs + lifetimeMs };
      return token;
    } catch (error) {
      this.#renewAtMs = this.#clock.nowMs() + ASK_AGAIN_AFTER_MS;
      // An endpoint that is down does no harm while the last token is valid.
      if (this.#issued && this.#clock.nowMs() < this.#issued.endsAtMs) return this.#issued.token;
      throw error;
    }
  }
}

const supplies = new Map<string, TokenSupply>();

function supplyFrom(endpoint: TokenEndpoint, clock: Clock): TokenSupply {
  const key = JSON.stringify(endpoint);
  return supplies.getOrInsertComputed(key, () => new TokenSupply(endpoint, clock));
}

/** RFC 7628. */
export async function logInWithToken(login: OAuthLogin, conversation: Conversation): Promise<void> {
  const { clock, signal, exchange, refusal } = conversation;
  const source = login.token;
  const supply = source.kind === 'endpoint' ? supplyFrom(source, clock) : { token: () => localToken(source, clock) };
  const token = await abortable(supply.token(), signal);
  const fields = [['auth', `Bearer ${token}`], ...login.extensions].map((pair) => pair.join('='));
  try {
    // A broker that refuses the token answers with its reason as JSON, and with no error code.
    const objection = String(await exchange(['n,,', ...fields, '', ''].join(SEPARATOR)));
    if (objection === '') return;
    const expiresAtMs = Number(claimsOf(token)['exp']) * 1000;
    if (expiresAtMs < clock.wallMs()) {
      const remedy = "Renew the token, and check this machine's clock.";
      throw refusal(`the token expired at ${new Date(Math.max(0, expiresAtMs)).toISOString()}`, remedy);
    }
    throw refusal(
      `the broker refused the token (${/"status"\s*:\s*"(\w{1,40})"/.exec(objection)?.[1] ?? 'no reason'})`,
    );
  } catch (error) {
    if (supply instanceof TokenSupply && error instanceof AccessError) supply.refused();
    throw error;
  }
}

async function localToken(source: Exclude<OAuthLogin['token'], TokenEndpoint>, clock: Clock): Promise<string> {
  if (source.kind === 'unsigned') {
    const iat = clock.wallMs() / 1000;
    const parts = [{ alg: 'none' }, { ...source.claims, iat, exp: iat + source.lifetimeSeconds }];
    return `${parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.')}.`;
  }
  const token = (await readUserText(source.path, 'the token file', 2 ** 20)).trim();
  if (isBearerToken(token)) return token;
  const remedy = 'Write the access token to it, and nothing else.';
  throw usageError({ code: 'BAD_TOKEN_FILE', message: `${source.path} does not hold a bearer token.`, remedy });
}
