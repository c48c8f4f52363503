"""An MCP server that lets an assistant search the index."""

from index import nearest
from mcp.server import MCPServer

server = MCPServer("drive")


@server.tool()
def search(question: str, count: int = 5) -> list[dict]:
    """Finds the passages of the company's documents that best answer a question. Cite each by its file and pages."""
    return nearest(question, count)


if __name__ == "__main__":
    server.run()
