import { connect } from 'node:net';
import { systemClock } from '../model/clock.ts';
import { formatAddress } from './address.ts';
import { libraryApi } from './api.ts';
import type { Dial } from './channel.ts';
import { Connection } from './connection.ts';
import { NetworkError, throwOnError } from './errors.ts';
import { apiVersionsV3 } from './library.ts';

const DIAL_TIMEOUT_MS = 8000;

const apiVersions = { ...libraryApi('ApiVersions', apiVersionsV3), plainHeaders: 'response' as const };

/** Connects over TCP and learns which versions the broker speaks. */
export function dialer(): Dial {
  return async (address, signal) => {
    signal.throwIfAborted();
    const peer = formatAddress(address);
    const connection = new Connection(peer, systemClock, (onread) => connect({ ...address, onread }));
    const giveUp = () => connection.close();
    signal.addEventListener('abort', giveUp);
    try {
      const { errorCode, apiKeys } = await connection.call(apiVersions, ['kferry', '1'], DIAL_TIMEOUT_MS);
      throwOnError(errorCode, `agree on versions with ${peer}, which must run Kafka 3.3 or newer`);
      connection.versions = new Map(apiKeys.map((api) => [api.apiKey, api]));
      return connection;
    } catch (error) {
      connection.close();
      if (!(error instanceof NetworkError)) throw error;
      // The request that this channel was wanted for has not been sent.
      const { code, message, remedy, cause } = error;
      throw new NetworkError({ code, message, remedy, cause, sent: false });
    } finally {
      signal.removeEventListener('abort', giveUp);
    }
  };
}
