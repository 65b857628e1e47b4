"""Operations as a language model meets them, through MCP or in the assistant."""
