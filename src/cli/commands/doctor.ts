import { existsSync } from 'node:fs';
import { chooseFlows } from '../../config/choice.ts';
import { flowsOf } from '../../config/flows.ts';
import { DEFAULT_CONFIG_FILE } from '../../config/load.ts';
import { usageError } from '../../model/errors.ts';
import { plural } from '../../model/units.ts';
import type { Diagnosis, DoctorSubject } from '../../status/doctor/doctor.ts';
import type { Finding } from '../../status/doctor/finding.ts';
import { type ClusterFlags, clusterFromFlags, namedCluster, withAddressFlags } from '../cluster-flags.ts';
import { type CommandDefinition, examples, outputOption } from '../command.ts';
import { configFromFlags, type MirrorFlags, withMirrorFlags } from '../mirror-flags.ts';
import { oneLine, type Style, type Terminal } from '../terminal.ts';

const STYLES: Record<Finding['level'], Style | undefined> = {
  ok: undefined,
  skipped: 'dim',
  warning: 'yellow',
  problem: 'red',
};

async function subjectOf(flags: ClusterFlags & MirrorFlags): Promise<DoctorSubject> {
  const narrowed = (flags.from ?? flags.to ?? flags.name) !== undefined;
  // A flag beats a variable, so KFERRY_CLUSTER gives way to --from.
  const { bootstrapServer, cluster } = narrowed ? flags : namedCluster(flags);
  if ((bootstrapServer ?? cluster) !== undefined) {
    if (!narrowed) return { clusters: [await clusterFromFlags(flags)] };
    const message = 'Both one cluster and a mirror are given.';
    throw usageError({ code: 'BAD_ARGUMENTS', message, remedy: 'Check them one after the other.' });
  }
  if (!narrowed && flags.config === undefined && !existsSync(DEFAULT_CONFIG_FILE)) {
    const remedy = 'Give --bootstrap-server HOST:PORT, or --from and --to, or --config FILE.';
    throw usageError({ code: 'NO_CLUSTER', message: `There is no ${DEFAULT_CONFIG_FILE} here to check.`, remedy });
  }
  const config = await configFromFlags(flags);
  const flows = narrowed ? chooseFlows(config, flags) : flowsOf(config);
  const used = new Set(flows.flatMap(({ source, target }) => [source.name, target.name]));
  const clusters = [...config.clusters.values()].filter(({ name }) => !narrowed || used.has(name));
  return { clusters, flows, residency: config.residency };
}

function show(terminal: Terminal, { clusters, problems, warnings }: Diagnosis): void {
  for (const { name, bootstrap, findings } of clusters) {
    terminal.print(name === bootstrap ? name : `${name} (${bootstrap})`, 'bold');
    for (const { level, message, fix } of findings) {
      terminal.print(`  ${level.padEnd(9)}${oneLine(message)}`, STYLES[level]);
      if (fix) terminal.print(`${' '.repeat(11)}Fix: ${oneLine(fix)}`);
    }
    terminal.print();
  }
  terminal.print(`${plural(problems, 'problem')}, ${plural(warnings, 'warning')}.`, problems > 0 ? 'red' : 'green');
}

const doctor: CommandDefinition = (command, cli) =>
  withAddressFlags(withMirrorFlags(command))
    .option('--read-only', 'leave out the probe of producer ids, which writes to the topic _kferry-doctor')
    .option('--strict', 'exit 3 on warnings too')
    .addOption(outputOption())
    .addHelpText(
      'after',
      '\nA mirror is checked for copying, and a single cluster for moving partitions. A problem means exit 3.\n' +
        examples(
          'kferry doctor',
          "kferry doctor --from kafka-a:9092 --to kafka-b:9092 --topics 'orders.*'",
          'kferry doctor --bootstrap-server kafka:9093 --command-config client.properties -o json',
        ),
    )
    .action(async (flags) => {
      const [subject, { diagnose }] = await Promise.all([subjectOf(flags), import('../../status/doctor/doctor.ts')]);
      const diagnosis = await diagnose(subject, { signal: cli.signal, readOnly: flags.readOnly });
      if (flags.output === 'json') cli.terminal.json(diagnosis);
      else show(cli.terminal, diagnosis);
      if (diagnosis.problems > 0 || (flags.strict && diagnosis.warnings > 0)) cli.endAs('different');
    });

export default doctor;
