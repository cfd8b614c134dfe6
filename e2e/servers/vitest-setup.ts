export { provideSharedPulsar as default } from './pulsar.ts';
