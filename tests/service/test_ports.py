from myra_service.ports import free_ports, listen


def test_a_free_port_is_given_out_once_and_can_be_listened_on():
    ports = [port for _ in range(500) for port in free_ports(1)]
    assert len(set(ports)) == len(ports)
    listen("127.0.0.1", ports[0]).close()
