import type { FlowStatus, TopicStatus } from '../../status/flows/shapes.ts';
import { stateText } from '../../status/wording.ts';

export type Tone = 'good' | 'warn' | 'bad' | 'quiet';

const TONES: Record<FlowStatus['state'] | TopicStatus['state'], Tone> = {
  running: 'good',
  copying: 'good',
  behind: 'warn',
  unserved: 'warn',
  stopped: 'bad',
  dead: 'bad',
  'shut-down': 'bad',
  unknown: 'bad',
  'not-started': 'warn',
  paused: 'quiet',
  'failed-over': 'quiet',
};

export function toneOf({ state, healthy }: FlowStatus): Tone {
  return healthy || TONES[state] === 'bad' ? TONES[state] : 'warn';
}

export function State({ state, tone = TONES[state] }: { state: keyof typeof TONES; tone?: Tone }) {
  return <span class={`pill ${tone}`}>{stateText(state)}</span>;
}

/** There are this many colours for flows in the style sheet. */
const COLOURS = 8;
export const colourVariable = (index: number) => `--series-${index % COLOURS}`;

export function Swatch({ index }: { index: number }) {
  return <i class="swatch" style={{ background: `var(${colourVariable(index)})` }} />;
}

export function Bar({ share, kind = '' }: { share: number; kind?: string }) {
  return (
    <span class={`bar ${kind}`}>
      <i style={{ width: `${100 * (share || 0)}%` }} />
    </span>
  );
}

export function Route({ source, target }: { source: string; target: string }) {
  return (
    <>
      {source} <span class="faint">→</span> {target}
    </>
  );
}

const compactFormat = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 3 });
export const compact = (count: number) => compactFormat.format(Math.ceil(count));

export const sum = (numbers: (number | undefined)[]) => numbers.reduce<number>((all, each = 0) => all + each, 0);
