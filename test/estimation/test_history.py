from ros_rl.estimation.history import History


def test_records_end_up_in_order_whenever_they_come():
    history = History([2])
    history.fill(0.0, [0.0], [0.0])
    for stamp, value in ((0.02, 1.0), (0.06, 3.0), (0.04, 9.0), (0.04, 2.0), (0.06 + 1e-7, 4.0)):
        history.add(stamp, [value], [-value])
    assert history.rows[-4:, 3].tolist() == [0.0, 1.0, 2.0, 4.0]
    assert history.rows[-1, 6] == -4.0
