import { InvalidArgumentError, Option } from '@commander-js/extra-typings';

export interface ListenAddress {
  host?: string;
  port: number;
}

/** With no host it is loopback, since opening a port to the network should take saying so. */
function parseListen(text: string): ListenAddress {
  const [, ipv6, name, port] = /^(?:(?:\[([\w:.%]+)\]|([\w.-]+))?:)?(\d{1,5})$/.exec(text.trim()) ?? [];
  if (port !== undefined && Number(port) < 65_536) return { host: ipv6 ?? name, port: Number(port) };
  throw new InvalidArgumentError(
    'Give HOST:PORT, such as 127.0.0.1:9464, or 0.0.0.0:9464 to be seen from other machines.',
  );
}

function collectHosts(text: string, earlier: string[] = []): string[] {
  const names = text.split(',').map((name) => name.trim());
  if (names.every((name) => /^[\w.-]+(:\d{1,5})?$/.test(name))) return [...earlier, ...names];
  throw new InvalidArgumentError('Give a host name, such as kferry.example.com, with no scheme and no wildcard.');
}

export function listenOption(description: string) {
  return new Option('--listen <host:port>', description).argParser(parseListen).env('KFERRY_LISTEN');
}

export function allowHostOption() {
  const help = 'a further name under which the page may be opened';
  return new Option('--allow-host <name>', help).argParser(collectHosts).env('KFERRY_ALLOW_HOST');
}
