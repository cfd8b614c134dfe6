import type { ResultOf } from '../../../shared/contract/api.ts';
import type { Subscription } from '../../../shared/model/consumers.ts';
import { navigate } from '../../app/navigation.ts';

type Listing = ResultOf<'consumers.list'>;

export function gatherListing(known: Listing | undefined, step: Listing): Listing {
  return {
    subscriptions: [...(known?.subscriptions ?? []), ...step.subscriptions],
    incomplete: [...(known?.incomplete ?? []), ...step.incomplete],
  };
}

export function openSubscription(connection: string, { topic, name }: Subscription): void {
  navigate({ connection, topic, tab: 'consumers', params: { subscription: name } });
}
