/** As whole words, so not within a name or a flag. A leader's and a producer's epoch are Kafka's own terms. */
const NOT_KAFKAS = /(?<![\w./-]|leader |producer )(subscriptions?|subscribed|segments?|parts?|epochs?)(?![\w/-]|\.\w)/i;

/** The lines of a text that use Pulsar's or Weir's word for something that Kafka has its own word for. */
export function linesForeignToKafka(text: string): string[] {
  return text.split('\n').filter((line) => NOT_KAFKAS.test(line));
}
