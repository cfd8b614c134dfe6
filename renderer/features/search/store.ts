import { create } from 'zustand';
import type { Failure } from '../../../shared/model/errors.ts';
import type { Search, SearchStatus } from '../../../shared/model/search.ts';
import { useConnections } from '../../state/connections.ts';
import { keepDraft, readDraft } from '../../state/drafts.ts';
import { engine } from '../../state/engine.ts';
import { inputKey } from '../../state/input.ts';
import { navigate, useHistory } from '../../state/navigation.ts';
import { pause, startTask } from '../../state/tasks.ts';
import { useTopic } from '../../state/topic.ts';
import { reportError } from '../../ui/toast.tsx';
import { toForm, toSearch } from './form.ts';
import type { SearchFormState } from './form.ts';

/** How often a running search is redrawn. */
const PACE_MS = 80;

export interface SearchHandle {
  searchId: string;
  search: Search;
  /** The key of all that decided its results. */
  asked: string;
}

interface SearchState {
  /** The topic whose tab this is. */
  topic: string | null;
  form: SearchFormState;
  open: SearchHandle | null;
  status: SearchStatus | null;
  running: boolean;
  failure: Failure | null;
  /** The searches that the open one was narrowed from, the widest first. */
  wider: Search[];
}

const NOT_RUN = { open: null, status: null, running: false, failure: null, wider: [] };

/** It outlives its tab, so that the operator can look at the graph or a key and come back to the results. */
export const useSearch = create<SearchState>(() => ({ topic: null, form: toForm({}), ...NOT_RUN }));
let cancel: (() => void) | undefined;

/** A saved search on the way to its topic's tab. */
let arriving: Search | undefined;

function closeInEngine(searchId: string): void {
  engine.call('search.close', { searchId }).catch(reportError);
}

function closeSearch(): void {
  cancel?.();
  const { open } = useSearch.getState();
  if (open) closeInEngine(open.searchId);
  useSearch.setState(NOT_RUN);
}

useHistory.subscribe(({ route }, { route: left }) => {
  if (route.connection === left.connection && route.topic === left.topic) return;
  const { topic, form } = useSearch.getState();
  if (left.connection !== undefined && topic !== null) keepDraft(['search', left.connection, topic], form);
  arriving = undefined;
  closeSearch();
  useSearch.setState({ topic: null });
});
useConnections.subscribe(({ revision }, previous) => {
  if (revision !== previous.revision) closeSearch();
});
// The name may pass to a new topic, which has none of these matches.
useTopic.subscribe(({ failure }, previous) => {
  if (failure !== previous.failure && failure?.code === 'TOPIC_NOT_FOUND') closeSearch();
});

export function enterSearch(connection: string, topic: string): void {
  if (useSearch.getState().topic !== topic) {
    useSearch.setState({ topic, form: readDraft(['search', connection, topic], toForm({ topics: [topic] })) });
  }
  const saved = arriving;
  arriving = undefined;
  // Its first topic is this one, perhaps by a shorter name.
  if (saved) runSearch(connection, toForm({ ...saved, topics: [topic, ...saved.topics.slice(1)] }));
}

/** Runs it under the heading of a topic that it searches. */
export function runSavedSearch(connection: string, search: Search): void {
  const [first] = search.topics;
  const { topic } = useSearch.getState();
  const isHere = search.topics.includes(topic ?? '') || first === useHistory.getState().route.topic;
  if (isHere) return runSearch(connection, toForm(search));
  navigate({ connection, topic: first, tab: 'search' });
  arriving = search;
}

export function searchKey(form: SearchFormState, decodingRevision: number): string {
  return inputKey({ form, decodingRevision });
}

export function changeForm(changes: Partial<SearchFormState>): void {
  useSearch.setState(({ form }) => ({ form: { ...form, ...changes } }));
}

function perform(work: (signal: AbortSignal) => Promise<void>): void {
  cancel?.();
  useSearch.setState({ running: true, failure: null });
  cancel = startTask(
    async (signal) => {
      await work(signal);
      if (!signal.aborted) useSearch.setState({ running: false });
    },
    (failure) => useSearch.setState({ running: false, failure }),
  );
}

async function follow(searchId: string, signal: AbortSignal): Promise<void> {
  let throttled: string | null = null;
  for await (const status of engine.stream('search.run', { searchId }, signal)) {
    // A throttled scan reads in bursts. Its notice stays between them, or the results would jump up and down.
    throttled = status.throttled ?? throttled;
    useSearch.setState({ status: { ...status, throttled } });
    if (status.state === 'running') await pause(PACE_MS);
  }
}

export function runSearch(connection: string, changes: Partial<SearchFormState> = {}, fullSpeed = false): void {
  changeForm(changes);
  closeSearch();
  perform(async (signal) => {
    const { form } = useSearch.getState();
    const asked = searchKey(form, useTopic.getState().decodingRevision);
    const search = await toSearch(connection, form, fullSpeed);
    // Not cancelled, because only its answer tells which search to close.
    const { searchId } = await engine.call('search.open', { connection, search });
    if (signal.aborted) return closeInEngine(searchId);
    useSearch.setState({ open: { searchId, search, asked } });
    await follow(searchId, signal);
  });
}

/** Runs the open search, whatever has been typed since, on a stretch of its range. */
export function narrowSearch(connection: string, from: number, to: number): void {
  const { open, wider } = useSearch.getState();
  if (!open) return;
  const order = open.search.order === 'oldest' ? 'oldest' : 'newest';
  const range = { from: new Date(from).toISOString(), to: new Date(to).toISOString() };
  runSearch(connection, toForm({ ...open.search, ...range, order }));
  useSearch.setState({ wider: [...wider, open.search] });
}

export function widenSearch(connection: string): void {
  const { wider } = useSearch.getState();
  const earlier = wider.at(-1);
  if (!earlier) return;
  runSearch(connection, toForm(earlier));
  useSearch.setState({ wider: wider.slice(0, -1) });
}

export function stopSearch(): void {
  const { open } = useSearch.getState();
  perform(async (signal) => {
    if (open) useSearch.setState({ status: await engine.call('search.status', { searchId: open.searchId }, signal) });
  });
}

export function continueSearch(): void {
  const { open } = useSearch.getState();
  if (open) perform((signal) => follow(open.searchId, signal));
}
