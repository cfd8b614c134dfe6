import { create } from 'zustand';
import { vocabularyOf } from '../../shared/model/broker-kind.ts';
import type { BrokerKind } from '../../shared/model/connection.ts';
import type { Vocabulary } from '../../shared/model/vocabulary.ts';
import { useConnections } from './connections.ts';
import { useHistory } from './navigation.ts';

/** Set once, at launch. */
export const useBrokerKinds = create<{ kinds: BrokerKind[] }>(() => ({ kinds: [] }));

export function currentVocabulary(): Vocabulary {
  const open = useHistory.getState().route.connection;
  const url = useConnections.getState().connections.find(({ name }) => name === open)?.url;
  return vocabularyOf(url ?? '', useBrokerKinds.getState().kinds);
}

/** The words of the open connection's broker. They go by its URL, so they hold while it is offline too. */
export function useVocabulary(): Vocabulary {
  const open = useHistory(({ route }) => route.connection);
  const url = useConnections(({ connections }) => connections.find(({ name }) => name === open)?.url);
  return useBrokerKinds(({ kinds }) => vocabularyOf(url ?? '', kinds));
}
