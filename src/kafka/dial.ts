import { connect, type OnReadOpts, type Socket } from 'node:net';
import { onAbort } from '../model/abort.ts';
import { systemClock } from '../model/clock.ts';
import { type Address, formatAddress } from './address.ts';
import { libraryApi } from './api.ts';
import type { Dial } from './channel.ts';
import { Connection } from './connection.ts';
import { explainDial, type Stage } from './dial-failure.ts';
import { NetworkError, throwOnError } from './errors.ts';
import { apiVersionsV3 } from './library.ts';
import type { Security, TlsSettings } from './security/settings.ts';

const DIAL_TIMEOUT_MS = 8000;

/** @internal */
export const apiVersions = { ...libraryApi('ApiVersions', apiVersionsV3), plainHeaders: 'response' as const };

/** Connects, learns which versions the broker speaks, and logs in. TLS and SASL are loaded only where they are used. */
export function dialer({ tls, login }: Security = {}, clock = systemClock): Dial {
  return async (address, signal) => {
    const peer = formatAddress(address);
    const open = await opener(address, tls);
    signal.throwIfAborted();
    const connection = new Connection(peer, clock, open);
    const stopListening = onAbort(signal, () => connection.close());
    let stage: Stage = 'connecting';
    connection.socket.once('connect', () => (stage = 'connected')).once('secureConnect', () => (stage = 'secured'));
    try {
      const { errorCode, apiKeys } = await connection.call(apiVersions, ['kferry', '1'], DIAL_TIMEOUT_MS);
      stage = 'greeted';
      throwOnError(errorCode, `agree on versions with ${peer}, which must run Kafka 3.3 or newer`);
      connection.versions = new Map(apiKeys.map((api) => [api.apiKey, api]));
      if (login) {
        const { logIn } = await import('./security/sasl.ts');
        connection.expiresAtMs = await logIn(connection, login, { peer, host: address.host, clock, signal });
      }
      return connection;
    } catch (error) {
      connection.close();
      signal.throwIfAborted();
      throw error instanceof NetworkError && error.sent ? explainDial(error, { peer, stage, tls }) : error;
    } finally {
      stopListening();
    }
  };
}

async function opener(address: Address, tls: TlsSettings | undefined): Promise<(onread: OnReadOpts) => Socket> {
  if (!tls) return (onread) => connect({ ...address, onread });
  const { connectTls, tlsOptions } = await import('./security/tls.ts');
  const options = await tlsOptions(tls, address.host);
  // Node documents `onread` for TLS too, though its typings lack it.
  return (onread) => connectTls(Object.assign({ ...address, ...options }, { onread }));
}
