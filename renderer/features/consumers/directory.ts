import { useEffect } from 'react';
import { create } from 'zustand';
import type { ResultOf } from '../../../shared/contract/api.ts';
import type { Subscription } from '../../../shared/model/consumers.ts';
import { engine } from '../../state/engine.ts';
import { useInputKey } from '../../state/input.ts';
import { navigate } from '../../state/navigation.ts';
import { startTask } from '../../state/tasks.ts';

type DirectoryListing = ResultOf<'consumers.list'>;

export function gatherListing(known: DirectoryListing | undefined, step: DirectoryListing): DirectoryListing {
  return {
    subscriptions: [...(known?.subscriptions ?? []), ...step.subscriptions],
    incomplete: [...(known?.incomplete ?? []), ...step.incomplete],
  };
}

export function openSubscription(connection: string, { topic, name }: Subscription): void {
  navigate({ connection, topic, tab: 'consumers', params: { subscription: name } });
}

const KNOWN_FOR_MS = 60_000;

const useKnown = create<{ asked?: string; subscriptions: Subscription[]; listedAt: number }>(() => ({
  subscriptions: [],
  listedAt: 0,
}));

/** For the palette. Listing asks every topic, so it waits until it is wanted and is not soon repeated. */
export function useKnownSubscriptions(connection: string | undefined, isWanted: boolean): Subscription[] {
  const asked = useInputKey({ connection });
  useEffect(() => {
    const known = useKnown.getState();
    if (connection === undefined || !isWanted) return undefined;
    if (known.asked === asked && Date.now() - known.listedAt < KNOWN_FOR_MS) return undefined;
    const earlier = known.asked === asked ? known.subscriptions : [];
    const list = async (signal: AbortSignal): Promise<void> => {
      const found: Subscription[] = [];
      for await (const { subscriptions } of engine.stream('consumers.list', { connection }, signal)) {
        found.push(...subscriptions);
        const listed = new Set(found.map(({ topic }) => topic));
        useKnown.setState({
          asked,
          subscriptions: [...found, ...earlier.filter(({ topic }) => !listed.has(topic))],
          listedAt: 0,
        });
      }
      if (!signal.aborted) useKnown.setState({ asked, subscriptions: found, listedAt: Date.now() });
    };
    // The Consumers page tells why a listing fails; the palette just offers less.
    return startTask(list, () => undefined);
  }, [connection, asked, isWanted]);
  const known = useKnown();
  return known.asked === asked ? known.subscriptions : [];
}
