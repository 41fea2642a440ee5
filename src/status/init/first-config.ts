import { Document } from 'yaml';
import { CONFIG_VERSION } from '../../config/schema.ts';
import { plural } from '../../model/units.ts';
import { some } from '../doctor/finding.ts';

export interface ClusterSketch {
  name: string;
  bootstrap: string;
  id: string;
  properties: string | undefined;
  encrypted: boolean;
  brokers: number;
  racks: string[];
  topics: string[];
}

interface Wishes {
  topics?: readonly string[];
  groups?: readonly string[];
}

/** YAML on one line, quoted where it must be. */
function inline(value: unknown): string {
  const document = new Document(value, { flow: true });
  return document.toString({ lineWidth: 0, singleQuote: true, flowCollectionPadding: false, blockQuote: false }).trim();
}

/** A rack is whatever a broker's operator typed, and must not end the comment. */
const comment = (text: string) => `# ${text.replace(/[\p{Cc}\p{Zl}\p{Zp}]/gu, ' ').replaceAll('${', '$ {')}`;
const indent = (lines: string[]) => lines.map((line) => `  ${line}`);

export function firstConfigText(clusters: readonly ClusterSketch[], wishes: Wishes): string {
  const lines = [
    '# Check this file against the clusters with "kferry doctor". "${VAR}" takes a value from the environment.',
    `version: ${CONFIG_VERSION}`,
    '',
    'clusters:',
    ...clusters.flatMap((cluster) => indent(clusterLines(cluster))),
    '',
    '# Topics that must stay in some regions, whatever a mirror says. A cluster with no region is outside them all.',
    '# residency:',
    "#   - { topics: ['pii\\..*'], stay_in: [eu] }",
    '',
    ...mirrorLines(clusters, wishes),
  ];
  return `${lines.join('\n')}\n`;
}

function clusterLines(cluster: ClusterSketch): string[] {
  const { name, bootstrap, id, properties, encrypted, brokers, racks, topics } = cluster;
  const where = racks.length > 0 ? ` in ${some('rack', racks)}` : '';
  return [
    comment(`${plural(brokers, 'broker')}${where}; ${topics.length > 0 ? some('topic', topics) : 'no topics'}`),
    `${inline(name)}:`,
    ...indent([
      `bootstrap: ${inline(bootstrap)}`,
      `id: ${inline(id)} # kferry stops if the address ever leads to another cluster`,
      properties === undefined
        ? '# properties: client.properties # TLS and SASL, as for a Java client'
        : `properties: ${inline(properties)}`,
      ...(encrypted ? ['require_tls: true'] : []),
      '# region: eu',
    ]),
  ];
}

function mirrorLines(clusters: readonly ClusterSketch[], { topics, groups }: Wishes): string[] {
  const [source, target] = clusters;
  const example = (source?.topics.slice(0, 3) ?? []).map((name) => name.replaceAll('.', '\\.'));
  const mirror = [
    'mirrors:',
    '  standby:',
    ...indent(
      indent([
        `from: ${inline(source?.name)}`,
        `to: ${inline(target?.name ?? 'another-cluster')}`,
        `topics: ${inline(topics ?? (example.length > 0 ? example : ['orders.*']))} # regular expressions over the whole name`,
        `${groups ? `groups: ${inline(groups)}` : "# groups: ['billing.*']"} # whose offsets are translated, for failover`,
      ]),
    ),
  ];
  return [
    '# "kferry mirror" runs these. For active-active, write "between: [a, b]" in place of "from" and "to".',
    ...(topics && target ? mirror : mirror.map((line) => `# ${line}`)),
  ];
}
