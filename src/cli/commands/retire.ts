import { flowName } from '../../config/flows.ts';
import { parseTopicList } from '../../config/from-flags.ts';
import { hasCode, refusal } from '../../model/errors.ts';
import { plural } from '../../model/units.ts';
import { connectOptions } from '../cluster-flags.ts';
import { type CommandDefinition, examples, outputOption } from '../command.ts';
import { requireConsent } from '../consent.ts';
import { flowsFromFlags, isFromAddresses, namedTopics, withMirrorFlags } from '../mirror-flags.ts';

const retire: CommandDefinition = (command, cli) =>
  withMirrorFlags(command)
    .argument('[topics...]', 'source topics, as with --topics; the default is the whole mirror')
    .option('-y, --yes', 'go ahead without asking')
    .option('--dry-run', 'show what would be retired and stop')
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples('kferry retire --name standby', 'kferry retire --from kafka-a:9092 --to kafka-b:9092 payments --yes'),
    )
    .action(async (words, flags) => {
      const { terminal } = cli;
      const options = connectOptions(cli);
      const patterns = namedTopics(words, flags);
      const topics = patterns.length > 0 ? parseTopicList(patterns) : undefined;
      const [{ flows }, { connect }, { planRetirement }] = await Promise.all([
        flowsFromFlags({ ...flags, topics: undefined }),
        import('../../config/connect.ts'),
        import('../../mirror/retire.ts'),
      ]);
      using opened = new DisposableStack();
      const anyMirror = flags.name === undefined && isFromAddresses(flags);
      const exclude = parseTopicList(flags.exclude);
      const plans = [];
      for (const flow of flows) {
        const target = opened.use(await connect(flow.target, options));
        const plan = await planRetirement(flow, target, { topics, exclude, anyMirror, ...options }).catch(
          (error: unknown) => {
            if (!(flows.length > 1 && hasCode(error, 'MIRROR_UNKNOWN'))) throw error;
          },
        );
        const name = anyMirror ? `${flow.source.name} -> ${flow.target.name}` : flowName(flow);
        if (plan && (!topics || plan.topics.length > 0)) plans.push({ flow: name, ...plan });
      }
      if (plans.length === 0) {
        const remedy = 'Give topics by their names in the source, and a mirror with --name.';
        throw refusal({ code: 'NO_SUCH_ROUTE', message: 'These mirrors copy no such topic.', remedy });
      }

      if (flags.output === 'json') terminal.json({ flows: plans });
      else
        for (const plan of plans)
          terminal.print(`Retire ${plan.flow}, ${plural(plan.topics.length, 'topic')}: ${plan.topics.join(', ')}`);
      terminal.note(
        'The copied records stay. The positions and offset maps go, so the copy cannot be resumed or failed over.',
      );
      if (flags.dryRun) return;
      await requireConsent(cli, flags.yes, 'Retire them for good?');
      await Promise.all(plans.map((plan) => plan.endRoutes()));
      const inUse = (await Promise.all(plans.map((plan) => plan.forget()))).flat();
      terminal.note('Retired.');
      if (inUse.length > 0)
        terminal.note(`Workers still run. Stop them and retire again to delete ${inUse.join(', ')}.`, 'yellow');
    });

export default retire;
