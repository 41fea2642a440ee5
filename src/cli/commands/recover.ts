import type { Choice } from '../../mirror/stop.ts';
import { usageError } from '../../model/errors.ts';
import { connectOptions } from '../cluster-flags.ts';
import { type CommandDefinition, examples, outputOption } from '../command.ts';
import { requireConsent } from '../consent.ts';
import { flowsFromFlags, withMirrorFlags } from '../mirror-flags.ts';
import { wholeNumber } from '../whole-number.ts';

const parsePartition = wholeNumber("Give a partition's number.");

function choiceOf(flags: { acceptGap?: true; skip?: true; afresh?: true; adopt?: true }): Choice {
  const given = { 'accept-gap': flags.acceptGap, skip: flags.skip, afresh: flags.afresh, adopt: flags.adopt };
  const [choice, ...more] = (Object.keys(given) as Choice[]).filter((name) => given[name]);
  if (choice && more.length === 0) return choice;
  throw usageError({
    code: 'CHOICE_NEEDED',
    message: 'Give exactly one of --accept-gap, --skip, --afresh and --adopt.',
    remedy: '"kferry status" shows each stopped partition with the choices that it has.',
  });
}

const recover: CommandDefinition = (command, cli) =>
  withMirrorFlags(command)
    .argument('<topic>', 'the topic, by its name in the source')
    .option('--partition <number>', 'only this partition; the default is all that are stopped', parsePartition)
    .option('--accept-gap', 'go on, and leave what was lost as it is')
    .option('--skip', 'leave out the record or batch that cannot be copied')
    .option('--afresh', 'copy again what the target lost, or a recreated topic from its beginning')
    .option('--adopt', 'copy records of an unknown origin as if they were born in the source')
    .option('-y, --yes', 'go ahead without asking')
    .option('--dry-run', 'show what would be done and stop')
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples(
        'kferry recover orders --partition 3 --accept-gap',
        'kferry recover orders --from kafka-a:9092 --to kafka-b:9092 --afresh --yes',
      ),
    )
    .action(async (topic, flags) => {
      const { terminal, signal } = cli;
      const request = { topic, partition: flags.partition, choice: choiceOf(flags), signal };
      const [{ flows }, { openFlow }, { planRecovery, nothingStopped }] = await Promise.all([
        flowsFromFlags({ ...flags, topics: undefined }),
        import('../../mirror/open-flow.ts'),
        import('../../mirror/recover.ts'),
      ]);
      const options = connectOptions(cli);
      using opened = new DisposableStack();
      const recoveries = [];
      // Whichever mirror owns the topic is found in the registry, so each pair of clusters is asked once.
      for (const flow of new Map(flows.map((each) => [`${each.source.name} ${each.target.name}`, each])).values()) {
        const recovery = await planRecovery(flow, opened.use(await openFlow(flow, options)), request);
        if (recovery) recoveries.push({ source: flow.source.name, target: flow.target.name, ...recovery });
      }
      if (recoveries.length === 0) throw nothingStopped(topic, flows);

      if (flags.output === 'json') terminal.json({ recoveries });
      for (const { source, target, steps } of flags.output === 'json' ? [] : recoveries) {
        terminal.print(`${source} -> ${target}`, 'bold');
        for (const { stoppage, effect } of steps) terminal.print(`  ${stoppage.message}\n  ${effect}`);
      }
      if (flags.dryRun) return;
      await requireConsent(cli, flags.yes, 'Go on like this?');
      for (const recovery of recoveries) await recovery.carryOut();
      terminal.note('The choice is stored. A running mirror acts on it within seconds; otherwise its next start does.');
    });

export default recover;
