/**
 * A broker's own words, which every sentence and heading for an operator uses in place of Weir's. Each is a singular
 * noun in lower case that takes "a" and whose plural adds an s. The word for a part of one topic is its `partNoun`.
 */
export interface Vocabulary {
  /** What holds messages, such as `topic` or `stream`. */
  topic: string;
  /** A part of any topic, for a heading over several. */
  anyPart: string;
  /** A named reader whose place the broker keeps, such as `subscription` or `consumer group`. */
  subscription: string;
  /** One client that reads through a subscription, such as `consumer`. */
  consumer: string;
  /** Where a subscription stands, such as `committed offset`. */
  cursor: string;
  /** Where a message is in its topic, such as `partition/offset`. */
  position: string;
  /** A numbered version of a layout. Null where the broker numbers none, and then Weir's own number is not shown. */
  epoch: string | null;
}

/** For what is said before the broker is known. */
export const NEUTRAL_VOCABULARY: Vocabulary = {
  topic: 'topic',
  anyPart: 'partition',
  subscription: 'consumer',
  consumer: 'client',
  cursor: 'position',
  position: 'position',
  epoch: null,
};

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
