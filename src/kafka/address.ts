import { usageError } from '../model/errors.ts';

export interface Address {
  host: string;
  port: number;
}

export function formatAddress({ host, port }: Address): string {
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}

/** Reads `bootstrap.servers` as Kafka's clients do: `HOST:PORT`, with commas between, and perhaps `PLAINTEXT://` before. */
export function parseBootstrap(text: string): Address[] {
  return text
    .trim()
    .replace(/,$/, '')
    .split(',')
    .map((entry) => {
      const [, ipv6, name, port] = /^(?:\w+:\/\/)?(?:\[([\w:.%]+)\]|([\w.-]+)):(\d{1,5})$/.exec(entry.trim()) ?? [];
      const host = ipv6 ?? name;
      if (host && Number(port) > 0 && Number(port) < 65_536) return { host, port: Number(port) };
      throw usageError({
        code: 'BAD_ADDRESS',
        message: `"${entry.replace(/[^/]*@/, '…@')}" is not a broker's address.`,
        remedy: 'Give HOST:PORT, such as localhost:9092, with commas between several.',
      });
    });
}
