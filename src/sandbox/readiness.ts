import { once } from 'node:events';
import { connect } from 'node:net';
import { sleep, systemClock } from '../model/clock.ts';
import { KferryError } from '../model/errors.ts';
import { LOOPBACK } from './ports.ts';

const READY_WITHIN_MS = 60_000;

/** Metadata v4 for no topics: size, API key, version, correlation id, null client id, topics, no auto-creation. */
const METADATA_REQUEST = Buffer.from(
  ['0000000f', '0003', '0004', '00000000', 'ffff', '00000000', '00'].join(''),
  'hex',
);
/** After the size, the correlation id and the throttle time. */
const BROKER_COUNT_AT = 12;

async function brokersKnownTo(address: string, signal: AbortSignal): Promise<number> {
  const socket = connect(Number(address.split(':')[1]), LOOPBACK);
  try {
    socket.write(METADATA_REQUEST);
    const [reply] = (await once(socket, 'data', { signal })) as [Buffer];
    return reply.readInt32BE(BROKER_COUNT_AT);
  } finally {
    socket.destroy();
  }
}

/** A broker serves before the others have heard of it, and a client that came then would see too few. */
export async function untilAcquainted(addresses: string[]): Promise<void> {
  const signal = AbortSignal.timeout(READY_WITHIN_MS);
  for (const address of addresses) {
    try {
      while ((await brokersKnownTo(address, signal)) < addresses.length) await sleep(systemClock, 20, signal);
    } catch (cause) {
      throw new KferryError({
        code: 'SANDBOX_NODE_FAILED',
        message: `The broker at ${address} started, but does not list all ${addresses.length} brokers.`,
        remedy: 'Check the broker settings that you gave, and that the machine is not overloaded.',
        cause,
      });
    }
  }
}
