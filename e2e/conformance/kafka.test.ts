import { useOwnKafka } from '../kafka/support.ts';
import { sharedKafka } from '../servers/kafka.ts';
import { conform } from './harness.ts';
import { kafkaSubject } from './kafka-subject.ts';

await useOwnKafka();
await conform('a Kafka topic', await kafkaSubject(sharedKafka().url));
