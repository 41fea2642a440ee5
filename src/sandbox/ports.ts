import { randomInt } from 'node:crypto';
import { createServer, type Server } from 'node:net';
import { KferryError } from '../model/errors.ts';

export const LOOPBACK = '127.0.0.1';

// Below every system's ephemeral range, so no outgoing connection takes the port of a broker that is restarting.
const FIRST_PORT = 20_000;
const BLOCK_SIZE = 40;
const BLOCKS = 300;

function listen(port: number): Promise<Server | undefined> {
  return new Promise((resolve) => {
    const server = createServer((socket) => socket.destroy()).unref();
    server.once('error', () => resolve(undefined)).listen(port, LOOPBACK, () => resolve(server));
  });
}

/** Hands out ports that no other sandbox will. A block is ours for as long as we listen on its first port. */
export class Ports implements Disposable {
  readonly #claims: Server[] = [];
  readonly #spare: number[] = [];

  async take(): Promise<number> {
    for (let tries = 0; tries < BLOCKS * BLOCK_SIZE; tries++) {
      const port = this.#spare.shift();
      if (port === undefined) {
        await this.#claimBlock();
        continue;
      }
      const probe = await listen(port);
      await probe?.[Symbol.asyncDispose]();
      if (probe) return port;
    }
    throw new KferryError({
      code: 'SANDBOX_NO_PORTS',
      message: `No port from ${FIRST_PORT} to ${FIRST_PORT + BLOCKS * BLOCK_SIZE} is free on ${LOOPBACK}.`,
      remedy: 'Stop other sandboxes, and check that this process may listen on loopback.',
    });
  }

  [Symbol.dispose](): void {
    for (const claim of this.#claims.splice(0)) claim.close();
  }

  async #claimBlock(): Promise<void> {
    const first = FIRST_PORT + randomInt(BLOCKS) * BLOCK_SIZE;
    const claim = await listen(first);
    if (!claim) return;
    this.#claims.push(claim);
    for (let port = first + 1; port < first + BLOCK_SIZE; port++) this.#spare.push(port);
  }
}
