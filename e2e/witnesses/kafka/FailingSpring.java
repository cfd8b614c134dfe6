import java.util.*;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.*;
import org.springframework.boot.*;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.annotation.*;
import org.springframework.core.env.MapPropertySource;
import org.springframework.kafka.annotation.*;
import org.springframework.kafka.config.ConcurrentKafkaListenerContainerFactory;
import org.springframework.kafka.core.*;
import org.springframework.kafka.listener.*;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;
import org.springframework.util.backoff.FixedBackOff;

/** Three ways in which a Spring application gives up on a record. */
final class FailingSpring {
  private static void fail(Object record) {
    throw new NumberFormatException("Not a number");
  }

  private static ConsumerFactory<byte[], byte[]> consumers(String servers) {
    return new DefaultKafkaConsumerFactory<>(
        Map.of("bootstrap.servers", servers, "auto.offset.reset", "earliest", "fetch.max.wait.ms", "100"),
        ByteArrayDeserializer::new, ByteArrayDeserializer::new);
  }

  private static DefaultKafkaProducerFactory<byte[], byte[]> producers(String servers) {
    return new DefaultKafkaProducerFactory<>(Map.of("bootstrap.servers", servers), ByteArraySerializer::new, ByteArraySerializer::new);
  }

  static AutoCloseable listen(String servers, String topic, String group, String queue) {
    var settings = new ContainerProperties(topic);
    settings.setGroupId(group);
    settings.setMessageListener((MessageListener<byte[], byte[]>) FailingSpring::fail);
    var producers = producers(servers);
    var recoverer = new DeadLetterPublishingRecoverer(new KafkaTemplate<>(producers), (record, error) -> new TopicPartition(queue, -1));
    var container = new KafkaMessageListenerContainer<>(consumers(servers), settings);
    container.setCommonErrorHandler(new DefaultErrorHandler(recoverer, new FixedBackOff(0, 0)));
    container.start();
    return () -> {
      container.stop();
      producers.destroy();
    };
  }

  @EnableKafka
  @EnableKafkaRetryTopic
  public static class Retrying {
    @RetryableTopic(attempts = "3", backOff = @BackOff(delay = 10), autoStartDltHandler = "false")
    @KafkaListener(topics = "${topic}", groupId = "${group}")
    public void receive(ConsumerRecord<byte[], byte[]> record) {
      fail(record);
    }
  }

  static AutoCloseable listenWithRetryTopics(String servers, String topic, String group) {
    var context = new AnnotationConfigApplicationContext();
    context.getEnvironment().getPropertySources().addFirst(new MapPropertySource("names", Map.of("topic", topic, "group", group)));
    var containers = new ConcurrentKafkaListenerContainerFactory<byte[], byte[]>();
    containers.setConsumerFactory(consumers(servers));
    containers.getContainerProperties().setPollTimeout(100);
    context.registerBean("kafkaListenerContainerFactory", ConcurrentKafkaListenerContainerFactory.class, () -> containers);
    context.registerBean(KafkaAdmin.class, () -> new KafkaAdmin(Map.of("bootstrap.servers", servers)));
    context.registerBean("defaultRetryTopicKafkaTemplate", KafkaTemplate.class, () -> new KafkaTemplate<>(producers(servers)));
    context.registerBean(ThreadPoolTaskScheduler.class);
    context.register(Retrying.class);
    context.refresh();
    return context;
  }

  @EnableAutoConfiguration
  public static class Bound {
    @Bean
    public Consumer<byte[]> receive() {
      return FailingSpring::fail;
    }
  }

  static AutoCloseable bind(String servers, String topic, String group) {
    System.setProperty("org.springframework.boot.logging.LoggingSystem", "none");
    String binding = "spring.cloud.stream.bindings.receive-in-0.";
    String kafka = "spring.cloud.stream.kafka.";
    return new SpringApplicationBuilder(Bound.class).web(WebApplicationType.NONE).bannerMode(Banner.Mode.OFF)
        .properties(Map.<String, Object>of(
            "spring.cloud.function.definition", "receive", "spring.kafka.bootstrap-servers", servers,
            binding + "destination", topic, binding + "group", group, binding + "consumer.max-attempts", 1,
            kafka + "binder.brokers", servers, kafka + "bindings.receive-in-0.consumer.enable-dlq", true,
            kafka + "bindings.receive-in-0.consumer.dlq-partitions", 1))
        .run();
  }
}
