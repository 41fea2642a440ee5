package kferry.judge;

import static kferry.judge.Call.list;
import static kferry.judge.Call.object;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.*;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.common.*;

/** Topics, their replicas and their offsets. */
public final class Topics {
  public static Object create(Call call) throws Exception {
    return call.admin().createTopics(list(call.get("topics"), Topics::newTopic)).all().get();
  }

  private static NewTopic newTopic(JsonNode spec) {
    String name = spec.get("name").asText();
    Map<Integer, List<Integer>> assignment = new HashMap<>();
    for (JsonNode replicas : spec.path("assignment")) assignment.put(assignment.size(), ints(replicas));
    NewTopic topic = assignment.isEmpty()
        ? new NewTopic(name, spec.path("partitions").asInt(1), (short) spec.path("replicas").asInt(1))
        : new NewTopic(name, assignment);
    return topic.configs(Call.strings(spec.path("configs")));
  }

  public static Object delete(Call call) throws Exception {
    return call.admin().deleteTopics(list(call.get("topics"), JsonNode::asText)).all().get();
  }

  public static Object grow(Call call) throws Exception {
    var assignment = call.get("assignment").isArray() ? list(call.get("assignment"), Topics::ints) : null;
    var partitions = NewPartitions.increaseTo(call.get("partitions").asInt(), assignment);
    return call.admin().createPartitions(Map.of(call.text("topic"), partitions)).all().get();
  }

  public static Object names(Call call) throws Exception {
    return new TreeSet<>(call.admin().listTopics(new ListTopicsOptions().listInternal(true)).names().get());
  }

  public static Object describe(Call call) throws Exception {
    var names = list(call.get("topics"), JsonNode::asText);
    var found = call.admin().describeTopics(names).allTopicNames().get();
    return names.stream().map(found::get).map(topic -> object(
        "name", topic.name(),
        "id", topic.topicId().toString(),
        "partitions", topic.partitions().stream().map(Topics::describePartition).toList())).toList();
  }

  private static Object describePartition(TopicPartitionInfo info) {
    return object(
        "partition", info.partition(),
        "leader", info.leader() == null ? -1 : info.leader().id(),
        "replicas", info.replicas().stream().map(Node::id).toList(),
        "isr", info.isr().stream().map(Node::id).toList());
  }

  public static Object brokers(Call call) throws Exception {
    return call.admin().describeCluster().nodes().get().stream()
        .sorted(Comparator.comparing(Node::id))
        .map(node -> object("id", node.id(), "rack", node.rack())).toList();
  }

  public static Object reassignments(Call call) throws Exception {
    List<Object> moves = new ArrayList<>();
    call.admin().listPartitionReassignments().reassignments().get().forEach((at, move) -> moves.add(object(
        "topic", at.topic(), "partition", at.partition(),
        "replicas", move.replicas(), "adding", move.addingReplicas(), "removing", move.removingReplicas())));
    return moves;
  }

  public static Object reassign(Call call) throws Exception {
    Map<TopicPartition, Optional<NewPartitionReassignment>> moves = new HashMap<>();
    for (JsonNode move : call.get("moves")) {
      var replicas = Optional.of(move.get("replicas")).filter(JsonNode::isArray).map(Topics::ints);
      moves.put(partitionOf(move), replicas.map(NewPartitionReassignment::new));
    }
    return call.admin().alterPartitionReassignments(moves).all().get();
  }

  public static Object elect(Call call) throws Exception {
    var type = call.get("unclean").asBoolean() ? ElectionType.UNCLEAN : ElectionType.PREFERRED;
    return call.admin().electLeaders(type, Set.of(partitionOf(call.args()))).all().get();
  }

  public static Object replicaSizes(Call call) throws Exception {
    var brokers = call.admin().describeCluster().nodes().get().stream().map(Node::id).toList();
    List<Object> replicas = new ArrayList<>();
    call.admin().describeLogDirs(brokers).allDescriptions().get().forEach((broker, dirs) ->
        dirs.forEach((dir, held) -> held.replicaInfos().forEach((at, replica) -> replicas.add(object(
            "broker", broker, "dir", dir, "topic", at.topic(), "partition", at.partition(), "bytes", replica.size())))));
    return replicas;
  }

  public static Object deleteRecords(Call call) throws Exception {
    var before = RecordsToDelete.beforeOffset(call.get("before").asLong());
    return call.admin().deleteRecords(Map.of(partitionOf(call.args()), before)).all().get();
  }

  public static Object offsets(Call call) throws Exception {
    var partitions = partitionsOf(call);
    Map<TopicPartition, OffsetSpec> specs = new HashMap<>();
    for (var at : partitions) specs.put(at, call.get("start").asBoolean() ? OffsetSpec.earliest() : OffsetSpec.latest());
    var isolation = IsolationLevel.valueOf(call.get("isolation").asText("read_uncommitted").toUpperCase(Locale.ROOT));
    var found = call.admin().listOffsets(specs, new ListOffsetsOptions(isolation)).all().get();
    return partitions.stream().map(at -> found.get(at).offset()).toList();
  }

  /** The call's "partition" of its "topic", or else all of them. */
  public static List<TopicPartition> partitionsOf(Call call) throws Exception {
    if (call.get("partition").isInt()) return List.of(partitionOf(call.args()));
    String topic = call.text("topic");
    return call.admin().describeTopics(List.of(topic)).allTopicNames().get().get(topic).partitions().stream()
        .map(info -> new TopicPartition(topic, info.partition())).toList();
  }

  public static TopicPartition partitionOf(JsonNode at) {
    return new TopicPartition(at.get("topic").asText(), at.get("partition").asInt());
  }

  private static List<Integer> ints(JsonNode array) {
    return list(array, JsonNode::asInt);
  }
}
