import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Acl } from '../support/judge-types.ts';
import { repoRoot } from '../support/paths.ts';

/** Tests give these prefixes to what they mirror. */
export const MIRRORED = { topics: 'copy-', groups: 'app-' };

const javaName = (operation: string) => operation.replace(/(?<=[a-z])(?=[A-Z])/, '_').toUpperCase();

/** The table under a heading of docs/security.md, as ACLs for one user. */
export function documentedRights(heading: string, user: string): Acl[] {
  const page = readFileSync(join(repoRoot, 'docs/security.md'), 'utf8');
  const section = page.split(`### ${heading}\n`)[1]!.split('\n#')[0]!;
  return [...section.matchAll(/^\| (Topic|Group|Cluster) \|([^|]*)\|([^|]*)\|/gm)].flatMap(
    ([, type, cell, operations]) => {
      const given = cell!.trim().replaceAll('`', '');
      const name = { 'mirrored topics': MIRRORED.topics, 'mirrored groups': MIRRORED.groups }[given] ?? given;
      const where = name ? { name, prefixed: name !== '*' } : {};
      const resource = type!.toUpperCase() as Acl['resource'];
      return operations!
        .split(',')
        .map((each) => ({ principal: `User:${user}`, resource, ...where, operation: javaName(each.trim()) }));
    },
  );
}

/** What the `kafka-acls` commands in some text would grant. */
export function grantsIn(text: string, user: string): Acl[] {
  return [...text.matchAll(/kafka-acls --add ([^()"\n]*)/g)].flatMap(([, flags]) => {
    const all = (flag: string) => [...flags!.matchAll(new RegExp(`--${flag} (\\S+)`, 'g'))].map((match) => match[1]!);
    const prefixed = flags!.includes('--resource-pattern-type prefixed');
    const places = [
      ...all('topic').map((name) => ({ resource: 'TOPIC' as const, name, prefixed })),
      ...all('group').map((name) => ({ resource: 'GROUP' as const, name, prefixed })),
      ...(flags!.includes('--cluster') ? [{ resource: 'CLUSTER' as const }] : []),
    ];
    const principal = all('allow-principal')[0]!.replace('NAME', user);
    return places.flatMap((place) =>
      all('operation').map((each) => ({ principal, ...place, operation: javaName(each) })),
    );
  });
}
