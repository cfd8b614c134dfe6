import java.io.File;
import java.util.*;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.cli.ConnectStandalone;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.runtime.Herder;
import org.apache.kafka.connect.runtime.rest.entities.ConnectorInfo;
import org.apache.kafka.connect.sink.*;
import org.apache.kafka.connect.util.FutureCallback;

/** A sink that reports every record as failed, and the standalone Connect worker that runs it. */
public final class FailingConnect extends SinkConnector {
  private static final String BYTES = "org.apache.kafka.connect.converters.ByteArrayConverter";
  private static Herder worker;

  private static synchronized Herder worker(String servers) throws Exception {
    if (worker != null) return worker;
    // Only source connectors write to it.
    var offsets = new File(System.getProperty("java.io.tmpdir"), "weir-connect-" + UUID.randomUUID());
    return worker = new ConnectStandalone().startConnect(Map.of(
        "bootstrap.servers", servers, "listeners", "http://127.0.0.1:0", "plugin.discovery", "service_load",
        "key.converter", BYTES, "value.converter", BYTES, "header.converter", BYTES,
        "offset.storage.file.filename", offsets.getPath(), "consumer.fetch.max.wait.ms", "100")).herder();
  }

  static AutoCloseable start(String servers, String topic, String name, String queue) throws Exception {
    Herder herder = worker(servers);
    var created = new FutureCallback<Herder.Created<ConnectorInfo>>();
    herder.putConnectorConfig(name, Map.of(
        "name", name, "connector.class", "FailingConnect", "topics", topic, "errors.tolerance", "all",
        "errors.deadletterqueue.topic.name", queue, "errors.deadletterqueue.context.headers.enable", "true"), false, created);
    created.get();
    return () -> {
      var deleted = new FutureCallback<Herder.Created<ConnectorInfo>>();
      herder.deleteConnectorConfig(name, deleted);
      deleted.get();
    };
  }

  public String version() { return "1"; }

  public void start(Map<String, String> settings) {}

  public Class<? extends Task> taskClass() { return Reporting.class; }

  public List<Map<String, String>> taskConfigs(int count) { return List.of(Map.of()); }

  public void stop() {}

  public ConfigDef config() { return new ConfigDef(); }

  public static final class Reporting extends SinkTask {
    public String version() { return "1"; }

    public void start(Map<String, String> settings) {}

    public void put(Collection<SinkRecord> records) {
      for (var record : records) context.errantRecordReporter().report(record, new NumberFormatException("Not a number"));
    }

    public void stop() {}
  }
}
