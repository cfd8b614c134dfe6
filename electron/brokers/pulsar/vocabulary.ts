import type { Vocabulary } from '../../../shared/model/vocabulary.ts';

export const PULSAR_VOCABULARY: Vocabulary = {
  topic: 'topic',
  anyPart: 'segment or partition',
  subscription: 'subscription',
  consumer: 'consumer',
  cursor: 'position',
  position: 'position',
  epoch: 'epoch',
};
