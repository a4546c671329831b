from tests.object_store import free_ports


def test_a_server_with_many_ports_gets_none_twice():
    """Drawn one by one, 150 ports hold a repeat more often than not."""
    assert all(len(set(free_ports(150))) == 150 for _ in range(20))
