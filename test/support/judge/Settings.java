package kferry.judge;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.*;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.common.acl.*;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.quota.*;
import org.apache.kafka.common.resource.*;

/** Configs, ACLs, quotas and SCRAM users. */
public final class Settings {
  public static Object configs(Call call) throws Exception {
    var resource = resourceOf(call);
    Map<String, String> values = new TreeMap<>();
    for (var entry : call.admin().describeConfigs(List.of(resource)).all().get().get(resource).entries()) {
      if (call.get("all").asBoolean() || entry.source() == ownSource(resource)) values.put(entry.name(), entry.value());
    }
    return values;
  }

  private static ConfigEntry.ConfigSource ownSource(ConfigResource resource) {
    if (resource.type() == ConfigResource.Type.TOPIC) return ConfigEntry.ConfigSource.DYNAMIC_TOPIC_CONFIG;
    if (resource.isDefault()) return ConfigEntry.ConfigSource.DYNAMIC_DEFAULT_BROKER_CONFIG;
    return ConfigEntry.ConfigSource.DYNAMIC_BROKER_CONFIG;
  }

  public static Object alterConfigs(Call call) throws Exception {
    List<AlterConfigOp> changes = new ArrayList<>();
    Call.strings(call.get("configs")).forEach((name, value) -> changes.add(new AlterConfigOp(
        new ConfigEntry(name, value), value == null ? AlterConfigOp.OpType.DELETE : AlterConfigOp.OpType.SET)));
    return call.admin().incrementalAlterConfigs(Map.of(resourceOf(call), changes)).all().get();
  }

  private static ConfigResource resourceOf(Call call) {
    return new ConfigResource(ConfigResource.Type.valueOf(call.text("type")), call.text("name"));
  }

  public static Object createAcls(Call call) throws Exception {
    return call.admin().createAcls(Call.list(call.get("acls"), Settings::aclOf)).all().get();
  }

  public static Object deleteAcls(Call call) throws Exception {
    return call.admin().deleteAcls(Call.list(call.get("acls"), acl -> aclOf(acl).toFilter())).all().get().size();
  }

  private static AclBinding aclOf(JsonNode acl) {
    var pattern = new ResourcePattern(
        ResourceType.valueOf(acl.get("resource").asText()),
        acl.path("name").asText(Resource.CLUSTER_NAME),
        acl.path("prefixed").asBoolean() ? PatternType.PREFIXED : PatternType.LITERAL);
    var permission = acl.path("deny").asBoolean() ? AclPermissionType.DENY : AclPermissionType.ALLOW;
    var operation = AclOperation.valueOf(acl.get("operation").asText());
    return new AclBinding(pattern, new AccessControlEntry(acl.get("principal").asText(), "*", operation, permission));
  }

  public static Object alterQuotas(Call call) throws Exception {
    List<ClientQuotaAlteration.Op> changes = new ArrayList<>();
    Call.strings(call.get("quotas")).forEach((name, value) ->
        changes.add(new ClientQuotaAlteration.Op(name, value == null ? null : Double.valueOf(value))));
    var entity = new ClientQuotaEntity(Call.strings(call.get("entity")));
    return call.admin().alterClientQuotas(List.of(new ClientQuotaAlteration(entity, changes))).all().get();
  }

  public static Object setScramUser(Call call) throws Exception {
    var info = new ScramCredentialInfo(ScramMechanism.fromMechanismName(call.text("mechanism")), 4096);
    var user = new UserScramCredentialUpsertion(call.text("user"), info, call.text("password"));
    return call.admin().alterUserScramCredentials(List.of(user)).all().get();
  }
}
