import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { HISTORY_MS, type Overview } from '../api.ts';

const EVERY_MS = 2000;
const TIMEOUT_MS = 15_000;

/** Asks again and again, but not while the page is hidden: the server reads the clusters only when it is asked. */
export function useOverview(search: string) {
  const [state, setState] = useState<{ overview?: Overview; failure?: string }>({});
  const history = useRef<Overview['history']>([]);
  useEffect(() => {
    const end = new AbortController();
    let timer: number | undefined;
    const read = async () => {
      const query = new URLSearchParams({ search, since: String(history.current.at(-1)?.atMs ?? 0) });
      const signal = AbortSignal.any([end.signal, AbortSignal.timeout(TIMEOUT_MS)]);
      const response = await fetch(`api/overview?${query}`, { signal });
      if (!response.ok)
        return setState((last) => ({ ...last, failure: `kferry answers with error ${response.status}.` }));
      const overview = (await response.json()) as Overview;
      history.current = [...history.current, ...overview.history].filter(
        ({ atMs }) => atMs > overview.atMs - HISTORY_MS,
      );
      setState({ overview: { ...overview, history: history.current } });
    };
    const poll = async () => {
      const lost = () => end.signal.aborted || setState((last) => ({ ...last, failure: 'kferry does not answer.' }));
      if (!document.hidden) await read().catch(lost);
      if (!end.signal.aborted) timer = window.setTimeout(poll, document.hidden ? EVERY_MS / 4 : EVERY_MS);
    };
    void poll();
    return () => {
      end.abort();
      clearTimeout(timer);
    };
  }, [search]);
  return state;
}

export function useSize() {
  const ref = useRef<HTMLDivElement>(null);
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => {
      if (entry) setSize({ width: Math.floor(entry.contentRect.width), height: Math.floor(entry.contentRect.height) });
    });
    if (ref.current) observer.observe(ref.current);
    return () => observer.disconnect();
  }, []);
  return { ref, ...size };
}

export function useMedia(query: string): boolean {
  const [matches, setMatches] = useState(() => matchMedia(query).matches);
  useEffect(() => {
    const media = matchMedia(query);
    const update = () => setMatches(media.matches);
    media.addEventListener('change', update);
    return () => media.removeEventListener('change', update);
  }, [query]);
  return matches;
}
