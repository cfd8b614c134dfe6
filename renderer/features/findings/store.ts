import { useEffect, useState } from 'react';
import { create } from 'zustand';
import type { Failure } from '../../../shared/model/errors.ts';
import { unmuted } from '../../../shared/model/finding.ts';
import type { Diagnosis, Finding } from '../../../shared/model/finding.ts';
import { engine, shell } from '../../state/engine.ts';
import { inputKey } from '../../state/input.ts';
import { currentRoute, useRoute } from '../../state/navigation.ts';
import type { Route } from '../../state/navigation.ts';
import { useSettings } from '../../state/settings.ts';
import { startTask } from '../../state/tasks.ts';
import { reportError } from '../../ui/toast.tsx';
import { newsOf } from './news.ts';

const MAX_RATES = 360;
/** An operator who went straight to a topic gets the broker's attention first. */
const SWEEP_AFTER_MS = 10_000;

interface Findings {
  diagnosis: Diagnosis | null;
  /** Unmuted, the gravest first. */
  byTopic: Map<string, Finding[]>;
  rates: { at: number; value: number | null }[];
  stale: Failure | null;
  failure: Failure | null;
}

const EMPTY: Findings = { diagnosis: null, byTopic: new Map(), rates: [], stale: null, failure: null };

export const useFindings = create<Findings>(() => EMPTY);
export const useWatching = create<{ paused: boolean; attempt: number }>(() => ({ paused: false, attempt: 0 }));

export function isOverview({ page, topic }: Route): boolean {
  return page === undefined && topic === undefined;
}

export function setPaused(paused: boolean): void {
  useWatching.setState(({ attempt }) => ({ paused, attempt: attempt + 1 }));
}

export function refresh(connection: string, request: { topic?: string; read?: boolean } = {}): void {
  engine.call('findings.refresh', { connection, ...request }).catch(reportError);
}

function take(diagnosis: Diagnosis): void {
  const { at, throughput, coverage, findings } = diagnosis;
  const { rates } = useFindings.getState();
  // A sum over the part of a cluster that has been seen so far would look like a rise in traffic.
  const isWhole = coverage.examined >= coverage.topics;
  useFindings.setState({
    diagnosis,
    byTopic: Map.groupBy(unmuted(findings), ({ topic }) => topic),
    rates: [...(isWhole ? rates.slice(1 - MAX_RATES) : []), { at, value: throughput.messagesInPerSecond }],
    stale: null,
    failure: null,
  });
}

/** While watching is paused, shows what the operator's own fix or mute did, with one look at that topic. */
export async function examineIfPaused(connection: string, topic: string): Promise<void> {
  if (!useWatching.getState().paused) return;
  const asked = inputKey({ connection });
  for await (const event of engine.stream('findings.watch', { connection, focus: topic, sweep: false })) {
    if (asked !== inputKey({ connection: currentRoute().connection })) return;
    if ('stale' in event) useFindings.setState({ stale: event.stale });
    else take(event.current);
    return;
  }
}

/** Keeps the findings of the open connection current, whichever screen is shown. */
export function useFindingsWatch(connection: string, revision: number): void {
  const route = useRoute();
  const { paused, attempt } = useWatching();
  const [sweep, setSweep] = useState(false);
  const [told] = useState(() => new Map<string, number>());
  if (!sweep && isOverview(route)) setSweep(true);
  useEffect(() => {
    const timer = setTimeout(() => setSweep(true), SWEEP_AFTER_MS);
    return () => {
      clearTimeout(timer);
      useFindings.setState(EMPTY);
    };
  }, []);

  const focus = route.topic;
  useEffect(() => {
    if (paused) return undefined;
    const watch = async (signal: AbortSignal): Promise<void> => {
      for await (const event of engine.stream('findings.watch', { connection, focus, sweep }, signal)) {
        if ('stale' in event) {
          useFindings.setState({ stale: event.stale });
          continue;
        }
        take(event.current);
        const news = newsOf(event.current, useSettings.getState().notify, told, connection);
        if (news && !(document.hasFocus() && isOverview(currentRoute()))) shell('notify', news).catch(reportError);
      }
    };
    return startTask(watch, (failure) => useFindings.setState({ failure }));
  }, [connection, focus, sweep, paused, attempt, revision, told]);
}
