import { useState } from 'preact/hooks';
import type { Overview } from '../api.ts';
import { concernsOf } from './concerns.ts';

const FIRST_SHOWN = 3;
const MOST_PLACES = 3;

/** A command that ends a line is set apart, and one click selects it. */
export function Remedy({ text }: { text: string }) {
  return text.split('\n').map((line) => {
    const [, words = line, command] = /^(.*run: |)(kferry [^,]*)$/.exec(line) ?? [];
    return (
      <p class="muted" key={line}>
        {words}
        {command && <code>{command}</code>}
      </p>
    );
  });
}

export function Attention({ overview }: { overview: Overview }) {
  const [showsAll, setShowsAll] = useState(false);
  const concerns = concernsOf(overview);
  if (concerns.length === 0) return null;
  return (
    <section class="card attention" aria-label="What needs attention">
      <ul>
        {concerns.slice(0, showsAll ? undefined : FIRST_SHOWN).map(({ level, where, message, remedy }, index) => (
          <li key={index} class={level === 'trouble' ? 'bad' : 'quiet'}>
            <div class="places">
              {where.slice(0, MOST_PLACES).map((place) => (
                <span key={place}>{place}</span>
              ))}
              {where.length > MOST_PLACES && <span>and {where.length - MOST_PLACES} more</span>}
            </div>
            <div>
              <p>{message}</p>
              <Remedy text={remedy} />
            </div>
          </li>
        ))}
      </ul>
      {concerns.length > FIRST_SHOWN && (
        <button type="button" class="more" aria-expanded={showsAll} onClick={() => setShowsAll(!showsAll)}>
          {showsAll ? 'Show fewer' : `Show ${concerns.length - FIRST_SHOWN} more`}
        </button>
      )}
    </section>
  );
}
