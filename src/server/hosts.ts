import { BlockList, isIP } from 'node:net';

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

export function isLoopback(address: string): boolean {
  return LOOPBACK.check(address, isIP(address) === 6 ? 'ipv6' : 'ipv4');
}

/** The name or address in a Host header, in lower case and without its port. */
function hostNameOf(header: string | undefined): string | undefined {
  const [, ipv6, name] = /^(?:\[([\da-f:.]+)\]|([\w.-]+?)\.?)(?::\d{1,5})?$/.exec(header?.toLowerCase() ?? '') ?? [];
  return ipv6 ?? name;
}

/**
 * Another site can point a name of its own at this server, and then read it through a visitor's browser (DNS
 * rebinding). It cannot do that with an address, or with a name that is ours.
 */
export function isOurHost(header: string | undefined, names: readonly string[]): boolean {
  const name = hostNameOf(header);
  if (name === undefined) return false;
  return isIP(name) !== 0 || name === 'localhost' || names.some((ours) => hostNameOf(ours) === name);
}
