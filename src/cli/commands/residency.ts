import { Argument } from '@commander-js/extra-typings';
import type { Config } from '../../config/config.ts';
import { loadConfig } from '../../config/load.ts';
import { usageError } from '../../model/errors.ts';
import type { Visited } from '../../routes/fleet.ts';
import * as residency from '../../routes/stored-residency.ts';
import {
  type ClusterFlags,
  clusterFromFlags,
  connectOptions,
  namedCluster,
  withClusterFlags,
} from '../cluster-flags.ts';
import { type Cli, type CommandDefinition, examples, outputOption } from '../command.ts';
import { requireConsent } from '../consent.ts';

type Clusters = Pick<Config, 'clusters' | 'residency'>;
type Listing = Visited<residency.StoredResidency>[];

/** Every cluster of the config, unless the flags name one. */
async function clustersFromFlags(flags: ClusterFlags): Promise<Clusters> {
  const { bootstrapServer, cluster: name } = namedCluster(flags);
  const file = bootstrapServer === undefined || flags.config ? await loadConfig(flags.config) : undefined;
  if (file && bootstrapServer === undefined && name === undefined) return file;
  const cluster = await clusterFromFlags(flags);
  return { clusters: new Map([[cluster.name, cluster]]), residency: file?.residency ?? [] };
}

/** Loosening lets data out for good, so it starts only when every cluster can be asked. */
function reached(listing: Listing) {
  return listing.map((visit) => {
    if ('error' in visit) throw visit.error;
    return { ...visit.result, cluster: visit.cluster };
  });
}

async function approve(cli: Cli, lines: string[], flags: { yes?: true; dryRun?: true }): Promise<boolean> {
  for (const line of lines) cli.terminal.note(line);
  if (flags.dryRun || lines.length === 0) return false;
  await requireConsent(cli, flags.yes, 'Topics may then leave their regions. Go on?');
  return true;
}

function loosening(config: Clusters, listing: Listing, pattern: string): string[] {
  const stored = reached(listing);
  const lines = stored.flatMap(({ cluster, rules }) =>
    residency
      .rulesToLoosen(config, rules, pattern)
      .map(({ stayIn }) => `${cluster.name}: remove the rule that '${pattern}' stays in ${stayIn.join(' or ')}.`),
  );
  if (lines.length > 0) return lines;
  throw residency.nothingToLoosen(
    pattern,
    stored.flatMap(({ rules }) => rules),
  );
}

function relocating(listing: Listing): string[] {
  return reached(listing)
    .filter(({ cluster, region }) => cluster.region !== region)
    .map(
      ({ cluster, region }) =>
        `${cluster.name}: change the stored region from ${region ?? 'none'} to ${cluster.region ?? 'none'}.`,
    );
}

async function show(cli: Cli, listing: Listing, output: 'table' | 'json'): Promise<void> {
  const failures = listing.flatMap((visit) => ('error' in visit ? visit.error : []));
  if (failures.length > 0 && failures.length === listing.length) throw failures[0];
  const clusters = reached(listing.filter((visit) => 'result' in visit)).map(({ cluster, ...stored }) => ({
    name: cluster.name,
    configuredRegion: cluster.region,
    ...stored,
  }));
  const rows = clusters.flatMap(({ name, region, configuredRegion, rules, unstored }) => {
    const where = [
      name,
      (region ?? 'none') +
        (configuredRegion && configuredRegion !== region ? ` (${configuredRegion} in the config)` : ''),
    ];
    const each = [...rules, ...unstored].map((rule) => [
      ...where,
      rule.pattern,
      rule.stayIn.join(', '),
      rules.includes(rule) ? 'yes' : 'no',
    ]);
    return each.length > 0 ? each : [[...where, 'no rules', '', '']];
  });
  if (output === 'json') cli.terminal.json({ clusters });
  else await cli.terminal.table(['Cluster', 'Region', 'Topics', 'Stay in', 'Stored'], rows);
  for (const { message, remedy } of failures) cli.terminal.note(`${message} ${remedy}`, 'red');
  if (failures.length > 0) cli.endAs('failed');
}

const ACTIONS = `
Actions:
  list            Show each cluster's stored region and rules, and the config's rules that it lacks
  store           Store the config's rules in each cluster now, without running a mirror
  loosen PATTERN  Remove the stored rules with this pattern that the config no longer has
  relocate        Replace each cluster's stored region with the config's
`;

const command: CommandDefinition = (base, cli) =>
  withClusterFlags(base)
    .addArgument(
      new Argument('[action]').choices(['list', 'store', 'loosen', 'relocate'] as const).default('list' as const),
    )
    .argument('[pattern]', 'for loosen: the pattern of a rule, exactly as it is listed')
    .option('--yes', 'do not ask')
    .option('--dry-run', 'show what would change, and stop')
    .addOption(outputOption())
    .addHelpText(
      'after',
      ACTIONS +
        examples(
          'kferry residency',
          "kferry residency loosen 'pii\\..*'",
          'kferry residency relocate --cluster dublin',
        ),
    )
    .action(async (action, pattern, flags) => {
      if ((action === 'loosen') !== (pattern !== undefined)) {
        throw usageError({
          code: 'BAD_ARGUMENTS',
          message: 'A pattern goes with "loosen", and only with it.',
          remedy: 'See "kferry residency --help".',
        });
      }
      const config = await clustersFromFlags(flags);
      const options = connectOptions(cli);
      let listing = await (action === 'store' && !flags.dryRun ? residency.storeResidency : residency.listResidency)(
        config,
        options,
      );
      if (pattern !== undefined && (await approve(cli, loosening(config, listing, pattern), flags))) {
        listing = await residency.loosenResidency(config, pattern, options);
      }
      if (action === 'relocate' && (await approve(cli, relocating(listing), flags)))
        listing = await residency.relocateClusters(config, options);
      await show(cli, listing, flags.output);
    });

export default command;
