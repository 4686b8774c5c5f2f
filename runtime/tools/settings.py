"""`[tools]`, `[mcp]`, and an agent's `tools`."""

from runtime.section import Count, Duration, NameFilter, Section, Words


class ToolAccess(NameFilter):
    admin_only: Words = ()

    def is_for_admins(self, name: str) -> bool:
        return bool(self.admin_only) and NameFilter(allow=self.admin_only).admits(name)


class ToolSettings(Section):
    timeout: Duration = 60.0
    workspace_quota_mb: Count = 200


class McpSettings(Section):
    pass
