export { provideSharedKafka as default } from './kafka.ts';
