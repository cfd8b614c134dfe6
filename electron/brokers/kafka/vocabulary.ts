import type { Vocabulary } from '../../../shared/model/vocabulary.ts';

export const KAFKA_VOCABULARY: Vocabulary = {
  topic: 'topic',
  anyPart: 'partition',
  subscription: 'consumer group',
  consumer: 'consumer',
  cursor: 'committed offset',
  position: 'partition/offset',
  epoch: null,
};
